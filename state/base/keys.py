"""Unknown and misspelt keys in a file that a person wrote. Each caller decides whether to refuse them."""

from collections.abc import Collection
from typing import NamedTuple

_LEAST_LIKENESS = 0.75


class UnknownKey(NamedTuple):
    name: str
    meant: str | None
    """The known key that it resembles, unless the table has that one too."""


def unknown_keys(present: Collection[str], known: Collection[str]) -> list[UnknownKey]:
    absent = [key for key in known if key not in present]
    return [UnknownKey(key, likely_meant(key, absent)) for key in present if key not in known]


def likely_meant(word: str, choices: Collection[str]) -> str | None:
    """The choice that `word` is a misspelling of, if any."""
    from difflib import get_close_matches

    by_spelling = {_plain(choice): choice for choice in choices}
    close = get_close_matches(_plain(word), by_spelling, n=1, cutoff=_LEAST_LIKENESS)
    return by_spelling[close[0]] if close else None


def _plain(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))
