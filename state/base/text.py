"""Keeps text from a repository or a user as text, in a note or on a terminal."""

import re
from collections.abc import Sequence

# Controls, line separators, direction overrides, bytes that are not UTF-8, and the start of a note's tag.
_UNSAFE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]|<(?=[\s/]*pi-note)"
_UNSAFE_IN_TEXT = re.compile(_UNSAFE, re.IGNORECASE)
_UNSAFE_IN_LINE = re.compile(r"[\t\n]|" + _UNSAFE, re.IGNORECASE)
LIST_CAP = 10


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if match[0] == "<" or 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02x}"
    return ascii(match[0])[1:-1]


def safe_line(text: str) -> str:
    """A name or a subject, on one line."""
    return text if text.isprintable() and "<" not in text else _UNSAFE_IN_LINE.sub(_escape, text)


def safe_text(text: str) -> str:
    """Text that keeps its lines and tabs."""
    return _UNSAFE_IN_TEXT.sub(_escape, text.replace("\r\n", "\n"))


def capped_list(names: Sequence[str], total: int | None = None, cap: int = LIST_CAP) -> str:
    """`a, b and 212 more`. Give `total` when `names` is only the start of the list."""
    shown = names[:cap]
    left_out = (len(names) if total is None else total) - len(shown)
    return ", ".join(map(safe_line, shown)) + (f" and {left_out} more" if left_out else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
