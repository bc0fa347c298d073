"""What a maintainer may write. The extension's maintainer.ts reports its file tools, and blocks where this says."""

import os
from typing import Any

import msgspec

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ...state.base.text import safe_line
from .marker import AnimateFile
from .threads import FILE_LIMIT


class FileCall(msgspec.Struct):
    """A `read`, `edit` or `write`, before it runs or, with `failed` set, after."""

    tool: str
    path: str
    input: dict[str, Any] = {}
    failed: bool | None = None


class _Replacement(msgspec.Struct, rename="camel"):
    old_text: str
    new_text: str


class _Write(msgspec.Struct):
    content: str


class _EditCall(msgspec.Struct):
    edits: list[_Replacement]


def _content(path: str) -> bytes | None:
    try:
        return read_user_file(path, FILE_LIMIT)
    except LookoutError:
        return None


def keeps_text(old: str, new: str) -> bool:
    """Whether every line of `old` is still there, in its order. Indentation and blank lines may change."""
    position = 0
    for line in map(str.strip, old.splitlines()):
        position = new.find(line, position)
        if position < 0:
            return False
        position += len(line)
    return True


class Confinement:
    def __init__(self, target: AnimateFile) -> None:
        self._target = target
        # Each as the maintainer last read or wrote it.
        self.seen = {path: _content(path) for path in (target.file, target.marker)}

    def refusal(self, call: FileCall) -> str | None:
        """Why this `edit` or `write` may not run."""
        file, marker = self._target.file, self._target.marker
        if call.path not in self.seen:
            return f"You may change only {safe_line(file)} and {safe_line(marker)}. Leave other files to the caller."
        if self.seen[call.path] != _content(call.path):
            return f"Someone else has just changed {safe_line(call.path)}. Read it again first."
        if call.path == marker and not self._only_adds(call):
            return (
                f"That would drop text from the marker of {safe_line(os.path.basename(file))}. You may only add to it: "
                "repeat what it says word for word. If something in it no longer holds, add an entry that says so."
            )
        return None

    def _only_adds(self, call: FileCall) -> bool:
        try:
            if call.tool == "write":
                marker = (self.seen[call.path] or b"").decode("utf-8-sig", errors="replace")
                return keeps_text(marker, msgspec.convert(call.input, _Write).content)
            edits = msgspec.convert(call.input, _EditCall).edits
        except msgspec.ValidationError:  # Another extension's tool of that name, whose effect is unknown.
            return False
        return all(keeps_text(edit.old_text, edit.new_text) for edit in edits)

    def note_result(self, call: FileCall) -> None:
        # A failed read counts: it is how the maintainer learns that the file is gone.
        if call.path in self.seen and (call.tool == "read" or not call.failed):
            self.seen[call.path] = _content(call.path)
