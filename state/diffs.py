"""Differences between two versions of a file. pygit2 takes 70 ms to import, so that waits for the first use."""

from typing import NamedTuple

from .base.text import counted, safe_text


class Hunk(NamedTuple):
    """Lines count from 1. Where a side has no lines, its start is the line before."""

    old_start: int
    old_lines: int
    new_start: int
    new_lines: int


class DiffLimits(NamedTuple):
    lines: int
    line_length: int
    characters: int


def is_binary(content: bytes) -> bool:
    """As git decides it."""
    return b"\0" in content[:8000]


def hunks(before: bytes, after: bytes) -> list[Hunk]:
    """The stretches that differ, without context. Empty for binary content."""
    from pygit2 import Patch

    patch = Patch.create_from(before, after, context_lines=0)
    return [Hunk(hunk.old_start, hunk.old_lines, hunk.new_start, hunk.new_lines) for hunk in patch.hunks]


def diff_lines(before: bytes, after: bytes, context: int = 3) -> list[str]:
    """Unified hunks without file names. Not yet safe to show."""
    if before == after:
        return []
    if is_binary(before) or is_binary(after):
        return [f"[binary content: {counted(len(before), 'byte')} before, {len(after)} after]"]
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    patch = Patch.create_from(before, after, flag=DiffOption.FORCE_TEXT, context_lines=context).data
    return patch[patch.index(b"\n@@") + 1 : -1].decode(errors="replace").split("\n")


def capped_diff(before: bytes, after: bytes, limits: DiffLimits, context: int = 3) -> str:
    """Safe to show, and empty when nothing differs."""
    lines = diff_lines(before, after, context)
    shown, room = [], limits.characters
    for line in lines[: limits.lines]:
        text = safe_text(line[: limits.line_length].removesuffix("\r"))
        if len(line) > limits.line_length:
            text += " [...]"
        room -= len(text)
        if room < 0:
            break
        shown.append(text)
    if left_out := len(lines) - len(shown):
        shown.append(f"[cut short: and {counted(left_out, 'more line')}]")
    return "\n".join(shown)
