"""Lists changed files within a number of characters. A burst is summed up by folder."""

import os
from collections import Counter
from typing import NamedTuple

from ...state.base.text import safe_line

MOST_NAMED = 15
_NAMED_IN_BURST = 5
_MOST_FOLDERS = 6
_FEWEST_IN_FOLDER = 4
_LONGEST_NAME = 150
_ROOM_FOR_THE_REST = len(" and 1000000 more")


class Item(NamedTuple):
    path: str
    # As the model is shown it.
    name: str
    # added, deleted, renamed or changed, and what is said of it in brackets.
    event: str
    detail: str
    was_read: bool
    is_near: bool

    @property
    def text(self) -> str:
        return _short(self.name) + (f" ({self.detail})" if self.detail else "")


class Listing(NamedTuple):
    text: str
    named: list[Item]


class _Part(NamedTuple):
    text: str
    items: list[Item]


def _short(name: str) -> str:
    name = safe_line(name)
    return name if len(name) <= _LONGEST_NAME else f"...{name[-_LONGEST_NAME:]}"


def list_files(items: list[Item], room: int) -> Listing:
    items = sorted(items, key=lambda item: (not item.is_near, not item.was_read, item.path))
    parts = [_Part(item.text, [item]) for item in items[: MOST_NAMED + 1]]
    if len(parts) > MOST_NAMED or sum(len(part.text) + 2 for part in parts) > room:
        parts = _by_folder(items)
    shown, room = [], room - _ROOM_FOR_THE_REST
    for part in parts[:MOST_NAMED]:
        room -= len(part.text) + 2
        if room < 0:
            break
        shown.append(part)
    left_out = len(items) - sum(len(part.items) for part in shown)
    if not shown:
        return Listing(f"{left_out} files" if left_out > 1 else "1 file", [])
    text = ", ".join(part.text for part in shown) + (f" and {left_out} more" if left_out else "")
    return Listing(text, [part.items[0] for part in shown if len(part.items) == 1])


def _by_folder(items: list[Item]) -> list[_Part]:
    """Files that the model has read, then the crowded folders, then the files that lie in none."""
    read = [item for item in items if item.was_read][:_NAMED_IN_BURST]
    rest = [item for item in items if item not in read] if read else items
    folder_of = _crowded_folders(Counter(os.path.dirname(item.name) for item in rest))
    groups: dict[str, list[Item]] = {}
    single = []
    for item in rest:
        if folder := folder_of.get(os.path.dirname(item.name)):
            groups.setdefault(folder, []).append(item)
        else:
            single.append(_Part(item.text, [item]))
    folders = [_Part(_folder_text(folder, group), group) for folder, group in groups.items()]
    parts = [
        *(_Part(item.text, [item]) for item in read),
        *single[:_NAMED_IN_BURST],
        *folders,
        *single[_NAMED_IN_BURST:],
    ]
    return sorted(parts, key=lambda part: not part.items[0].is_near)


def _crowded_folders(counts: Counter[str]) -> dict[str, str]:
    """For each folder that is summed up, the folder that stands for it: the deepest that leave only a few."""
    depth = max((folder.count("/") + 1 for folder in counts), default=0)
    while True:
        above = {folder: _first_folders(folder, depth) for folder in counts}
        totals: Counter[str] = Counter()
        for folder, count in counts.items():
            totals[above[folder]] += count
        crowded = {folder for folder, total in totals.items() if folder.strip("./") and total >= _FEWEST_IN_FOLDER}
        scattered = sum(total for folder, total in totals.items() if folder and folder not in crowded)
        if depth <= 1 or (len(crowded) <= _MOST_FOLDERS and scattered <= MOST_NAMED // 2):
            return {folder: top for folder, top in above.items() if top in crowded}
        depth -= 1


def _first_folders(folder: str, depth: int) -> str:
    names = folder.split("/")
    return "/".join(names[: depth + sum(name in ("", "..") for name in names)])


def _folder_text(folder: str, items: list[Item]) -> str:
    events = Counter(item.event for item in items).most_common()
    return f"{_short(folder)}/ ({', '.join(f'{count} {event}' for event, count in events)})"
