"""Text for a terminal or for Pi: lines that are safe to show, each with a style."""

import re
from typing import Literal, NamedTuple

from ..base.text import safe_line, safe_text
from ..diffs import diff_lines
from .versions import File

Style = Literal["plain", "heading", "muted", "warning", "added", "removed", "hunk"]
_DIFF_STYLES: dict[str, Style] = {"+": "added", "-": "removed", "@": "hunk", " ": "plain"}


class Line(NamedTuple):
    text: str
    style: Style = "plain"


def shortened(text: str, most: int) -> str:
    text = re.sub(r"\s+", " ", text).strip()
    return safe_line(text if len(text) <= most else f"{text[: most - 3]}...")


def quoted(text: str, most: int = 44) -> str:
    return f'"{shortened(text, most)}"' if text else ""


def file_diff(name: str, before: File, after: File) -> list[Line]:
    old, new = ("/dev/null" if file.data is None else name for file in (before, after))
    lines = [Line(f"--- {old}", "heading"), Line(f"+++ {new}", "heading")]
    if before.is_link or after.is_link:
        lines.append(Line("[a link's content is its target]", "muted"))
    if None not in (before.data, after.data) and not before.same_mode(after):
        lines.append(Line(f"[mode {before.mode:o} to {after.mode:o}]", "muted"))
    for text in diff_lines(before.data or b"", after.data or b""):
        lines.append(Line(safe_text(text.removesuffix("\r")), _DIFF_STYLES.get(text[:1], "muted")))
    return lines
