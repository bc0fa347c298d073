"""Fits text to a terminal of 80 columns, of which Pi takes one on each side."""

import textwrap
import unicodedata

from ...state.base.text import safe_line

WIDTH = 78


def _columns_of(character: str) -> int:
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def shortened(text: str, width: int = WIDTH) -> str:
    """One safe line of at most `width` columns."""
    line = safe_line(" ".join(text.split())[: width + 1])
    if sum(map(_columns_of, line)) <= width:
        return line
    while sum(map(_columns_of, line)) > width - 3:
        line = line[:-1]
    return f"{line.rstrip()}..."


def labelled(label: str, text: str) -> list[str]:
    """`text` beside its label, and wrapped under itself."""
    indent = " " * len(label)
    lines = textwrap.wrap(
        safe_line(text), WIDTH, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False
    )
    return lines or [label.rstrip()]


def table(rows: list[list[str]]) -> list[str]:
    rows = [list(map(safe_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
