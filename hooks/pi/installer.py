"""Puts a small loader in Pi's extensions folder. It loads the extension from this package, so upgrades apply."""

import json
import os

from ...state.base import paths
from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file, replace_file

_HERE = os.path.dirname(os.path.abspath(__file__))
_EXTENSION = os.path.join(_HERE, "extension", "index.ts")
_SIGNATURE = b"// Written by `pi-lookout setup`"


def loader_file() -> str:
    return os.path.join(paths.pi_agent_dir(), "extensions", "pi-lookout.js")


def _record() -> str:
    """Lists the loaders that we wrote, since PI_CODING_AGENT_DIR may differ when they are removed."""
    return os.path.join(paths.state_dir(), "pi-loaders.json")


def _recorded() -> set[str]:
    try:
        return set(json.loads(read_user_file(_record()) or b"[]"))
    except ValueError:
        return set()


def _is_ours(loader: str) -> bool:
    return (read_user_file(loader) or b"").startswith(_SIGNATURE)


def _loader_text() -> bytes:
    installation = {
        "extension": _EXTENSION,
        "loader": loader_file(),
        "command": paths.own_command(),
        "socket": paths.socket_file(),
        "pathVariables": {name: os.environ.get(name, "") for name in paths.PATH_VARIABLES},
    }
    with open(os.path.join(_HERE, "loader.js"), encoding="utf-8") as template:
        return template.read().replace("INSTALLATION", json.dumps(installation, indent=2)).encode()


def install() -> str:
    loader = loader_file()
    if os.path.lexists(loader) and not _is_ours(loader):
        raise LookoutError(f"{loader} exists and is not ours. Move it away, then run `pi-lookout setup` again.")
    os.makedirs(os.path.dirname(loader), exist_ok=True)
    replace_file(loader, _loader_text(), 0o644)
    replace_file(_record(), json.dumps(sorted(_recorded() | {loader})).encode())
    return loader


def uninstall() -> list[str]:
    """Returns the files that it removed."""
    removed = [loader for loader in sorted(_recorded() | {loader_file()}) if _is_ours(loader)]
    for loader in removed:
        os.unlink(loader)
    if os.path.exists(_record()):
        os.unlink(_record())
    return removed


def problem() -> str | None:
    """Why Pi would not load this installation's extension."""
    if not _is_ours(loader_file()):
        return "Pi's extension is not installed."
    if json.dumps(_EXTENSION).encode() not in (read_user_file(loader_file()) or b""):
        return "Pi loads the extension of another installation."
    return None
