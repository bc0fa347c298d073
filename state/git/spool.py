"""What our git hooks record: which Pi conversation ran a git command.

A record is one append of four fields, each ended by NUL, and then a newline: the event, PI_SESSION_ID or nothing,
the hook's folder, and its arguments joined by spaces.
"""

import contextlib
import os
from functools import cache
from typing import NamedTuple

from ..base.paths import state_dir

_RECORD_END = b"\0\n"
_ROTATE_AT = 256 * 1024

Position = tuple[int, int]  # Inode and size.
_BEGINNING: Position = (-1, 0)  # Of the older file too.


class HookEvent(NamedTuple):
    event: str
    session: str
    folder: str
    arguments: str


@cache
def spool_file() -> str:
    return os.path.join(state_dir("hooks"), "spool")


def _create() -> None:
    """The hooks cannot make the folder again once it is deleted."""
    with contextlib.suppress(OSError):
        state_dir("hooks")
        os.close(os.open(spool_file(), os.O_WRONLY | os.O_CREAT, 0o600))


def position() -> Position:
    try:
        info = os.stat(spool_file())
    except OSError:
        _create()
        return 0, 0
    return info.st_ino, info.st_size


def _events(start: Position) -> list[HookEvent]:
    inode, offset = start
    data = b""
    for path in (spool_file() + ".old", spool_file()):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if os.fstat(file.fileno()).st_ino == inode:
                data = file.read()[offset:]
            elif path == spool_file() or start == _BEGINNING:
                data += file.read()
    records = (os.fsdecode(record).split("\0") for record in data.split(_RECORD_END)[:-1])
    return [HookEvent(*fields) for fields in records if len(fields) == len(HookEvent._fields)]


def events_since(start: Position, root: str) -> list[HookEvent]:
    """The records of one working tree since `start`, oldest first."""
    events = _events(start)
    here = {folder for folder in {event.folder for event in events} if os.path.realpath(folder) == root}
    return [event for event in events if event.folder in here]


def folders() -> set[str]:
    """Where our hooks have run lately."""
    return {event.folder for event in _events(_BEGINNING)}


def rotate() -> None:
    """Keeps one older file, since a running command's records may be in it."""
    if position()[1] > _ROTATE_AT:
        with contextlib.suppress(OSError):
            os.replace(spool_file(), spool_file() + ".old")
