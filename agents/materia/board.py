"""How a running cast stands, and the lines that show it. Any number of its rows may be in flight."""

from typing import NamedTuple

from .layout import WIDTH, shortened

# Pi cuts a widget off after ten lines, and the last is for a hint.
MOST_LINES = 9
_STATE_WIDTH = 11


class BoardRow(NamedTuple):
    """A task, or the request as a whole while no task is in hand."""

    title: str
    state: str  # While it is in flight, the node that has it.
    in_flight: bool = False
    attempt: int = 1
    activity: str = ""
    sent_back: str = ""  # Why, until a check has passed.


class Board(NamedTuple):
    done: str
    spending: str
    rows: list[BoardRow]

    def lines(self) -> list[str]:
        room = MOST_LINES - 1
        flying = [place for place, row in enumerate(self.rows) if row.in_flight]
        # Each row in flight gets its details if they all fit, beside the line that counts the hidden rows.
        details_each = max(0, (room - 1) // max(1, len(flying)) - 1)
        blocks = [[_heading(row), *_details(row)[:details_each]] for row in self.rows]
        shown = _nearest(blocks, flying or [0], room)
        lines = [line for place in sorted(shown) for line in blocks[place]]
        if hidden := len(blocks) - len(shown):
            lines.append(f"  and {hidden} more")
        return [shortened(f"materia: {self.done}, {self.spending}"), *lines]


def _cell(state: str, text: str, tail: str = "") -> str:
    start = f"  {shortened(state, _STATE_WIDTH):<{_STATE_WIDTH}} "
    return f"{start}{shortened(text, WIDTH - len(start) - len(tail))}{tail}"


def _heading(row: BoardRow) -> str:
    line = _cell(row.state, row.title, f" (attempt {row.attempt})" if row.attempt > 1 else "")
    return f">{line[1:]}" if row.in_flight else line


def _details(row: BoardRow) -> list[str]:
    details = [row.activity, row.sent_back and f"sent back: {row.sent_back}"]
    return [_cell("", detail) for detail in details if detail]


def _nearest(blocks: list[list[str]], centres: list[int], room: int) -> list[int]:
    """The places of the blocks that fit, from those at the centres outwards."""
    if sum(map(len, blocks)) > room:
        room -= 1
    shown = []
    for place in sorted(range(len(blocks)), key=lambda place: min(abs(place - centre) for centre in centres)):
        room -= len(blocks[place])
        if room < 0:
            break
        shown.append(place)
    return shown
