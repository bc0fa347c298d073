"""Settles with the user what goes into a checkpoint."""

from ....state.base.text import capped_list, safe_line
from ..audience import Audience
from .portions import Division, Portion

_QUESTION = "Commit the cast's work?"
_YES, _DIFF, _FILES, _NO = "Yes", "Show the diff", "Choose the files", "No"
_DONE, _MORE = "Done", "More files"
_PAGE = 10
_MOST_LISTED = 40
_MOST_DIFF_LINES = 2000


def names(portions: list[Portion]) -> str:
    return capped_list([portion.path for portion in portions], cap=20)


def by_default(portions: list[Portion]) -> set[str]:
    return {portion.path for portion in portions if portion.is_casts and not portion.holds_back_work}


def _mark(portion: Portion, is_chosen: bool) -> str:
    if portion.extent == "nested":
        return "in another repository; commit it there"
    if portion.extent == "overlap":
        return "WITH your changes in it" if is_chosen else "its changes and yours overlap"
    if not portion.is_casts:
        return "changed only during a command; may be yours"
    marks = ["your lines stay out"] if portion.extent == "lines" else []
    return "; ".join([*marks, "changed in a command too"] if portion.is_doubtful else marks)


def _row(portion: Portion, chosen: set[str]) -> str:
    is_chosen = portion.path in chosen
    mark = _mark(portion, is_chosen)
    return f"[{'x' if is_chosen else ' '}] {safe_line(portion.path)}{f'  ({mark})' if mark else ''}"


def listing(portions: list[Portion], chosen: set[str]) -> str:
    """What is left out comes first, so that a long list does not hide it."""
    rows = [_row(portion, chosen) for portion in sorted(portions, key=lambda portion: portion.path in chosen)]
    rest = [f"and {len(rows) - _MOST_LISTED} more"] if len(rows) > _MOST_LISTED else []
    return "\n".join([*rows[:_MOST_LISTED], *rest])


def choose_portions(division: Division, audience: Audience) -> set[str] | None:
    """The paths to commit. Empty after a no, and None if there is nobody to ask."""
    portions, chosen = division.portions, by_default(division.portions)
    if not audience.has_person:
        answer = audience.confirm(_QUESTION, listing(portions, chosen))
        return None if answer is None else chosen if answer else set()
    audience.tell(f"The checkpoint takes the files marked x:\n{listing(portions, chosen)}")
    while True:
        lacking = sum(portion.is_casts and portion.path not in chosen for portion in portions)
        yes = f"Yes, without {lacking} of its files" if lacking else _YES
        # An Enter out of habit must not agree to a checkpoint that lacks work.
        choices = [_FILES, _DIFF, yes, _NO] if lacking or not chosen else [yes, _DIFF, _FILES, _NO]
        answer = audience.choose(_QUESTION, choices)
        if answer == _DIFF:
            audience.tell(_capped(division.diff([portion for portion in portions if portion.extent != "nested"])))
        elif answer == _FILES:
            _pick_files([portion for portion in portions if portion.extent != "nested"], chosen, audience)
            audience.tell(f"The checkpoint takes the files marked x:\n{listing(portions, chosen)}")
        else:
            return chosen if answer == yes else set()


def _capped(diff: str) -> str:
    lines = diff.splitlines()
    rest = [f"[and {len(lines) - _MOST_DIFF_LINES} more lines]"] if len(lines) > _MOST_DIFF_LINES else []
    return "\n".join([*lines[:_MOST_DIFF_LINES], *rest])


def _pick_files(portions: list[Portion], chosen: set[str], audience: Audience) -> None:
    start = 0
    while True:
        rows = {_row(portion, chosen): portion.path for portion in portions[start : start + _PAGE]}
        more = [_MORE] if len(portions) > _PAGE else []
        answer = audience.choose("Pick a file to add it or to drop it.", [_DONE, *rows, *more])
        if answer == _MORE:
            start = start + _PAGE if start + _PAGE < len(portions) else 0
        elif answer in rows:
            chosen ^= {rows[answer]}
        else:
            return
