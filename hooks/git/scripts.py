"""The shell text of our hooks. It holds all that it needs, so it works on when a repository moves."""

import contextlib
import os
import re
import shlex
import sys
from functools import cache

from ...state.base import paths
from ...state.base.files import replace_file
from ...state.git import spool

EVENTS = ("pre-commit", "post-commit", "post-checkout", "post-merge", "post-rewrite")
SHEBANG = b"#!/bin/sh\n"
_REFUSED = 77
_BEGIN = b"# pi-lookout: begin. `pi-lookout hooks uninstall` removes this part.\n"
_END = b"# pi-lookout: end\n"
BLOCK = re.compile(rb"# pi-lookout: begin.*" + _END, re.DOTALL)


@cache
def _template(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return " ".join(line.strip() for line in file if not line.startswith("#"))


def _body(event: str) -> str:
    values = {
        "EVENT": event,
        "SPOOL": shlex.quote(spool.spool_file()),
        "GUARD": shlex.join([sys.executable, "-EP", "-m", f"{__package__}.commit_guard"]),
        "REFUSED": str(_REFUSED),
    }
    template = _template("guard.sh" if event == "pre-commit" else "record.sh")
    return re.sub(r"@([A-Z]+)@", lambda match: values[match[1]], template)


def config_command(event: str) -> str:
    """Git appends the hook's arguments to the command. The final `:` takes them."""
    return f"{_body(event)}; :"


def block(event: str) -> bytes:
    """Our part of a hook file. Lines that somebody adds around it run, and are kept."""
    return _BEGIN + os.fsencode(_body(event)) + b"\n" + _END


def callable_script(event: str) -> str:
    """The file that a line in somebody else's hook runs."""
    return os.path.join(os.path.dirname(spool.spool_file()), f"{event}.sh")


def write_callable_scripts() -> None:
    for event in EVENTS:
        replace_file(callable_script(event), SHEBANG + block(event))


def remove_callable_scripts() -> None:
    for event in EVENTS:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(callable_script(event))


def line_to_add(event: str, arguments: str) -> str:
    """Does nothing where pi-lookout is absent, and names no user, so it can go in a tracked file."""
    path, home = callable_script(event), os.path.expanduser("~").rstrip("/")
    script = '"$HOME"' + shlex.quote(path.removeprefix(home)) if paths.is_within(path, home) else shlex.quote(path)
    if event == "pre-commit":
        return f'[ -z "${{PI_SESSION_ID-}}" ] || [ ! -r {script} ] || sh {script} || [ $? != {_REFUSED} ] || exit 1'
    return f"sh {script} {arguments} 2>/dev/null || :"
