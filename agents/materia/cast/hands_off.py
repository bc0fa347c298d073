"""Keeps a role's shell from staging, committing or discarding changes in the cast's working tree."""

import os
import shlex
import shutil
import threading
from functools import cache
from pathlib import Path

from ....state.base.files import replace_file
from ....state.base.paths import state_dir

# hands_off.sh knows its own folder by this file.
_START_FILE = "pi-lookout-shell-start"
_START = """\
[ -z "${{PI_LOOKOUT_BASH_ENV-}}" ] || [ ! -r "$PI_LOOKOUT_BASH_ENV" ] || . "$PI_LOOKOUT_BASH_ENV"
PATH={folder}:$PATH
"""
_WRITING = threading.Lock()


@cache
def _start_file() -> str:
    programs = [name for name in ("git", "jj") if shutil.which(name)]
    folder = state_dir("materia", "-".join(["shell", *programs]))
    script = Path(__file__).with_suffix(".sh").read_bytes()
    for name in programs:
        replace_file(os.path.join(folder, name), script, 0o700)
    start = os.path.join(folder, _START_FILE)
    replace_file(start, os.fsencode(_START.format(folder=shlex.quote(folder))))
    return start


def shell_environment(root: str) -> dict[str, str]:
    """Through BASH_ENV and not PATH, so that the role's Pi and the daemon keep using the user's own git."""
    with _WRITING:
        start = _start_file()
    environment = {"BASH_ENV": start, "PI_LOOKOUT_CAST_ROOT": root}
    if not (users := os.environ.get("BASH_ENV", "")).endswith(_START_FILE):
        environment["PI_LOOKOUT_BASH_ENV"] = users
    return environment
