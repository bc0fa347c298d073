"""Applies one change to a file that may have changed again since: a three-way merge."""

import io
from itertools import pairwise
from typing import NamedTuple

from ..diffs import hunks, is_binary
from .versions import File


class Conflict(Exception):
    """Its text finishes a line that begins with the file's name."""


class _Edit(NamedTuple):
    """The lines from `start` up to `end` become `lines`."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def _lines(text: bytes) -> list[bytes]:
    """As git splits them: at line feeds alone."""
    return io.BytesIO(text).readlines()


def _edits(base: bytes, changed: bytes) -> set[_Edit]:
    lines, edits = _lines(changed), set()
    for hunk in hunks(base, changed):
        start = hunk.old_start - bool(hunk.old_lines)
        added = lines[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_lines]
        edits.add(_Edit(start, start + hunk.old_lines, tuple(added)))
    return edits


def _collide(first: _Edit, second: _Edit) -> bool:
    """Unlike git, edits of neighbouring lines merge, as long as their order is plain and no line would be doubled."""
    if first.end != second.start:
        return first.end > second.start
    both_insert_here = first.start == second.end
    return both_insert_here or any(line.strip() for line in set(first.lines) & set(second.lines))


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    if any(map(is_binary, (base, ours, theirs))):
        raise Conflict("binary, and changed again since")
    edits = sorted(_edits(base, ours) | _edits(base, theirs))
    if any(_collide(*pair) for pair in pairwise(edits)):
        raise Conflict("the same lines have changed again since")
    lines, merged, copied = _lines(base), [], 0
    for edit in edits:
        merged += [*lines[copied : edit.start], *edit.lines]
        copied = edit.end
    merged += lines[copied:]
    if not all(line.endswith(b"\n") for line in merged[:-1]):
        raise Conflict("its last line has changed again since")
    return b"".join(merged)


def _merged_data(current: File, old: File, new: File) -> bytes:
    if current.data is None:
        raise Conflict("deleted since")
    if old.data is None:
        raise Conflict("another file has taken its name since")
    if new.data is None or any(file.is_link for file in (current, old, new)):
        raise Conflict("changed again since")
    return merge_text(old.data, current.data, new.data)


def apply_change(current: File, old: File, new: File) -> File:
    """What `current` becomes by the change from `old` to `new`. Raises Conflict."""
    if current.same_content(old):
        result = new
    elif current.same_content(new) or old.same_content(new):
        result = current
    else:
        result = current._replace(data=_merged_data(current, old, new))
    if any(file.data is None or file.is_link for file in (current, old, new)):
        return result
    changes_mode = not old.same_mode(new) and current.same_mode(old)
    return (new if changes_mode else current)._replace(data=result.data)
