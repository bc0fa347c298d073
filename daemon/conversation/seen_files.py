"""Which files the model has looked at, and which have changed behind its back.

Tables, by absolute path: `read`; `polled`, the fingerprints of files that no tree follows; `flags`; and `untold`.
"""

import heapq
import os
from collections.abc import Callable
from typing import Literal

from ...state.base.text import capped_list
from ...state.journal import Memory
from ...state.notes import shown_path
from ..stamps import CLOCK_SLACK_NS
from ..trees.contents import Fingerprint, Reader, stat_signature

_FROM_OUTSIDE = 1
_NAMED = 2
_MOST_POLLED = 100
_LISTED = 15

When = Literal["outside", "command", "animate"]
_SENTENCES: dict[str, str] = {
    "outside": "Changed while none of your tools ran: {}",
    "resumed": "Changed since this conversation was last active: {}",
    "command": "Changed during your last command, after you read them: {}",
    "animate": "Animate files that changed while your tools ran, and not through file_talk: {}\n"
    "Nothing was reverted. If the change was yours, tell the file's maintainer with file_talk.",
}


def signature_of(path: str) -> str:
    try:
        return stat_signature(os.stat(path))
    except OSError:
        return ""


class SeenFiles:
    def __init__(self, memory: Memory, cwd: str) -> None:
        self._memory = memory
        self._tables = memory.tables
        self._cwd = cwd

    def poll(self) -> list[str]:
        """The polled files that have changed."""
        changed, reader, since = [], Reader(), self._memory.time_ns - CLOCK_SLACK_NS
        for path, stored in list(self._tables["polled"].items()):
            was = Fingerprint(*stored)
            now = reader.look(path, was, since).fingerprint
            if now is not was:
                self._memory.set("polled", path, list(now))
                changed += [] if now.same_as(was) else [path]
        return changed

    def start_polling(self, path: str, signature: str | None = None) -> bool:
        """Returns whether the file has already changed from `signature`."""
        if path in self._tables["polled"]:
            return False
        fingerprint = Reader().look(path).fingerprint
        self._memory.set("polled", path, list(fingerprint))
        if len(self._tables["polled"]) > _MOST_POLLED:
            self._memory.set("polled", next(iter(self._tables["polled"])), None)
        return bool(signature) and signature != fingerprint.signature

    def looked_at(self, path: str, knows_content: bool) -> None:
        self._memory.set("read", path, True)
        self._memory.set("flags", path, self._tables["flags"].get(path, 0) & ~_NAMED or None)
        if knows_content:
            self._memory.set("untold", path, None)

    def changed_from_outside(self, path: str) -> bool:
        return bool(self._tables["flags"].get(path, 0) & _FROM_OUTSIDE)

    def record(self, path: str, when: When, tell: bool) -> None:
        flags = self._tables["flags"].get(path, 0)
        if when == "outside":
            self._memory.set("flags", path, flags | _FROM_OUTSIDE)
        if tell and (when == "animate" or not flags & _NAMED) and (when != "command" or path in self._tables["read"]):
            self._memory.set("untold", path, when)

    def take_notes(self, resumed: bool, is_quiet: Callable[[str], bool]) -> list[str]:
        groups: dict[str, list[str]] = {}
        for path, when in self._memory.take("untold").items():
            if when == "animate" or not is_quiet(path):
                groups.setdefault("resumed" if resumed and when == "outside" else when, []).append(path)
                self._memory.set("flags", path, self._tables["flags"].get(path, 0) | _NAMED)
        return [_SENTENCES[when].format(self._list(paths)) for when, paths in groups.items()]

    def _list(self, paths: list[str]) -> str:
        read = self._tables["read"]
        first = heapq.nsmallest(_LISTED, paths, key=lambda path: (path not in read, path))
        return capped_list([shown_path(path, self._cwd) for path in first], len(paths), _LISTED)
