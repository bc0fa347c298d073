"""The text of the systemd units."""

import os
import re
import sys

from ..state.base import paths
from ..state.base.errors import LookoutError
from .manager import path_variables, search_path

SOCKET, SERVICE = "pi-lookout.socket", "pi-lookout.service"


def _literal(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        raise LookoutError(
            f"A systemd unit cannot hold {text!r}: it has a control character or is not UTF-8. "
            "Rename that folder, or let the daemon start on demand."
        )
    return text.replace("%", "%%")


def _quoted(word: str) -> str:
    return '"' + _literal(word).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _command() -> str:
    command = paths.own_command("daemon", "run")
    if re.search(r"""["'\\$]""", command[0]):
        # systemd refuses or expands these in a program's name, but can pass them in an argument.
        command = ["/bin/sh", "-c", 'exec "$@"', "sh", *command]
    return " ".join(_quoted(word).replace("$", "$$") for word in command)


def render(unit: str) -> bytes:
    values = {
        "PYTHON": _literal(sys.executable),
        "SOCKET": _literal(paths.socket_file()),
        "COMMAND": _command(),
        "VARIABLES": " ".join(_quoted(f"{name}={value}") for name, value in path_variables().items()),
        "PATH": _quoted(f"PATH={search_path()}"),
    }
    with open(os.path.join(os.path.dirname(__file__), unit), encoding="utf-8") as template:
        return re.sub(r"@([A-Z]+)@", lambda match: values[match[1]], template.read()).encode()


def without_search_path(unit: bytes) -> bytes:
    return re.sub(rb'(?m)^Environment="PATH=.*', b"", unit)
