"""Puts a small loader in Pi's extensions folder. It loads the extension from this package, so upgrades apply.

The Pi package needs none, and stays idle while a loader names another installation.
"""

import json
import os
import re

from ...state.base import paths
from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file, replace_file
from . import neighbours, package

_HERE = os.path.dirname(os.path.abspath(__file__))
_EXTENSION = os.path.join(_HERE, "extension", "index.ts")
_SIGNATURE = b"// Written by `pi-lookout setup`"


def _loader() -> str:
    return os.path.join(paths.pi_agent_dir(), "extensions", "pi-lookout.js")


def loader_file() -> str:
    """The file through which Pi loads this installation."""
    source = package.source()
    return os.path.join(source, "hooks/pi/extension/pi-lookout.ts") if source else _loader()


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
    installation = {"extension": _EXTENSION, "loader": _loader()} | package.installation()
    with open(os.path.join(_HERE, "loader.js"), encoding="utf-8") as template:
        return template.read().replace("INSTALLATION", json.dumps(installation, indent=2)).encode()


def install() -> str:
    loader = _loader()
    if os.path.lexists(loader) and not _is_ours(loader):
        raise LookoutError(f"{loader} exists and is not ours. Move it away, then run `pi-lookout setup` again.")
    os.makedirs(os.path.dirname(loader), exist_ok=True)
    replace_file(loader, _loader_text(), 0o644)
    replace_file(_record(), json.dumps(sorted(_recorded() | {loader})).encode())
    return loader


def remove_loader() -> list[str]:
    """Lets the Pi package take over from another installation. Returns the files that it removed."""
    if not _is_ours(_loader()):
        return []
    os.unlink(_loader())
    return [_loader()]


def uninstall() -> list[str]:
    """Returns the files that it removed."""
    removed = [loader for loader in sorted(_recorded() | {_loader()}) if _is_ours(loader)]
    for loader in removed:
        os.unlink(loader)
    if os.path.exists(_record()):
        os.unlink(_record())
    return removed


def _loaded_extension() -> str | None:
    """The one that our loader names, if it is still there."""
    if not _is_ours(_loader()):
        return None
    named = re.search(rb'"extension": (".*")', read_user_file(_loader()) or b"")
    return json.loads(named[1]) if named and os.path.exists(json.loads(named[1])) else None


def problem() -> str | None:
    """Why Pi would not load this installation's extension."""
    loaded, source = _loaded_extension(), package.source()
    if loaded == _EXTENSION:
        return None
    if loaded:
        return "Pi loads the extension of another installation."
    if source:
        return None if neighbours.loads_package(source) else "This package is not among Pi's, or is switched off."
    if neighbours.loads_package(package.source_for_pi()):
        return "Pi loads the Pi package, which is another installation. `/lookout doctor` in Pi checks that one."
    return "Pi's extension is not installed."
