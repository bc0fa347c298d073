"""The installation that `pi install` leads to, as seen from inside the environment that bootstrap.py made for it."""

import json
import os
import shutil
import sys
from typing import Any

from ...state.base import paths
from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file


def installation() -> dict[str, Any]:
    """What the extension needs in order to reach this Python: `Installation` in lookout.ts."""
    return {
        "command": paths.own_command(),
        "socket": paths.socket_file(),
        "pathVariables": {name: os.environ.get(name, "") for name in paths.PATH_VARIABLES},
    }


def _home() -> str:
    return os.path.dirname(sys.prefix)


def _recorded_source(home: str) -> str | None:
    try:
        return json.loads(read_user_file(os.path.join(home, "ready.json")) or b"")["source"]
    except (ValueError, LookupError, TypeError):
        return None


def source() -> str | None:
    """The package's folder, from which this installation was made. None in an installation of any other kind."""
    return _recorded_source(_home()) if sys.prefix.endswith(f"/{paths.APP}/environment") else None


def source_for_pi() -> str | None:
    """The package's folder, if the user's Pi has ever set one up."""
    return _recorded_source(os.path.join(paths.pi_agent_dir(), paths.APP))


def _command() -> str:
    return os.path.join(sys.prefix, "bin", paths.APP)


def _command_link() -> str:
    return os.path.expanduser(f"~/.local/bin/{paths.APP}")


def _is_linked() -> bool:
    return os.path.islink(_command_link()) and os.readlink(_command_link()) == _command()


def link_command() -> str:
    """Returns the link."""
    link = _command_link()
    if not _is_linked():
        if os.path.exists(link):
            raise LookoutError(
                f"{link} belongs to another installation.",
                "Remove that one, with `pipx uninstall pi-lookout` or `uv tool uninstall pi-lookout`, and try again.",
            )
        os.makedirs(os.path.dirname(link), exist_ok=True)
        if os.path.islink(link):
            os.unlink(link)
        os.symlink(_command(), link)
    return link


def remove_environment() -> list[str]:
    """Returns what it removed. Call it last: nothing can be imported afterwards."""
    if not source():
        return []
    links = [_command_link()] if _is_linked() else []
    for link in links:
        os.unlink(link)
    shutil.rmtree(_home())
    return [*links, _home()]


if __name__ == "__main__":
    print(json.dumps(installation()))
