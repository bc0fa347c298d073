"""How a change to an animate file or its marker is shown to a model."""

import codecs

from ...state.base.text import capped_list
from ...state.diffs import DiffLimits, capped_diff, hunks

_LIMITS = DiffLimits(lines=200, line_length=500, characters=16_000)


def prepare_diffs() -> None:
    """Pays for the slow import now, while the maintainer's Pi starts, and not when the caller waits for the reply."""
    hunks(b"", b"")


def shown_diff(before: bytes | None, after: bytes | None) -> str:
    return capped_diff(before or b"", after or b"", _LIMITS)


def changed_lines(before: bytes | None, after: bytes | None) -> str:
    """In place of the diff of an ignored file."""
    if before == after:
        return ""
    starts = [str(max(hunk.new_start, 1)) for hunk in hunks(before or b"", after or b"")]
    where = f" It differs at line {capped_list(starts)}." if starts else ""
    return f"[This file may hold secrets, so its content is not shown.{where}]"


def _plain(content: bytes | None) -> bytes:
    return b"".join(line + b"\n" for line in (content or b"").removeprefix(codecs.BOM_UTF8).splitlines())


def additions(before: bytes | None, after: bytes | None) -> list[str]:
    """The lines that are new, whatever became of the line ends."""
    old, new = _plain(before), _plain(after)
    lines = new.decode(errors="replace").split("\n")
    return [line for hunk in hunks(old, new) for line in lines[hunk.new_start - 1 :][: hunk.new_lines] if line.strip()]
