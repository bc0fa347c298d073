"""Finds the files in which others' work lives on after a move or a copy."""

import heapq
import operator
import os
from functools import cached_property, partial
from itertools import chain, islice, starmap, takewhile

from ...state.store.disk import read_from_disk
from ...state.store.records import Version
from ..record.ledger import Moment
from .context import Context
from .news import TreeNews
from .survival import Work, is_discarded, is_mostly_kept

_MOST_NEW_FILES_SEARCHED = 20


def _shared_ending(path: str, other: str) -> int:
    """How many of their last names are the same."""
    pairs = zip(reversed(path.split("/")), reversed(other.split("/")), strict=False)
    return sum(takewhile(bool, starmap(operator.eq, pairs)))


class Heirs:
    """Within one tree. The record is told of each that is found, so that its own loss is reported."""

    def __init__(self, context: Context, news: TreeNews) -> None:
        self._context = context
        self._news = news
        self._ledger = context.recorder.ledger(news.root)

    @cached_property
    def _places(self) -> dict[str, list[str]]:
        """By content: the uncommitted files, and those that have just changed."""
        places: dict[str, list[str]] = {}
        for name, version in self._ledger.files.items():
            places.setdefault(version.content, []).append(f"{self._news.root}/{name}")
        for path, file in self._news.files.items():
            if file.is_changed and self._news.from_root(path) not in self._ledger.files:
                places.setdefault(file.after.content, []).append(path)
        return places

    def has_copy(self, before: Version) -> bool:
        """One that has just been made, or that this conversation made. Any will do if this was its copy."""
        sessions = self._context.memory.sessions
        for other in self._places.get(before.content, ()):
            file, standing = self._news.files.get(other), self._ledger.files.get(self._news.from_root(other), Version())
            if before.content == before.inherited or (file and file.is_changed) or standing.session in sessions:
                self._hand_on(before, other)
                return True
        return False

    def has_edited(self, path: str, before: Version, work: Work) -> bool:
        """Whether a file that is gone was moved, and edited there."""
        for other in self._likely_heirs(path):
            text = read_from_disk(other).data or b""
            if is_mostly_kept(work.text, text) and not is_discarded(work, text, self._context.is_substitution):
                self._hand_on(before, other)
                return True
        return False

    @cached_property
    def _written_by_name(self) -> dict[str, list[str]]:
        written: dict[str, list[str]] = {}
        for path, file in self._news.files.items():
            if file.after.exists and not file.after.committed:
                written.setdefault(os.path.basename(path), []).append(path)
        return written

    def _likely_heirs(self, path: str) -> list[str]:
        """The files that a deleted one may have been moved to, its namesakes first."""
        namesakes = self._written_by_name.get(os.path.basename(path), [])
        nearest = heapq.nlargest(_MOST_NEW_FILES_SEARCHED, namesakes, key=partial(_shared_ending, path))
        others = islice(chain.from_iterable(self._written_by_name.values()), _MOST_NEW_FILES_SEARCHED)
        return list(dict.fromkeys([*nearest, *others]))[:_MOST_NEW_FILES_SEARCHED]

    def _hand_on(self, before: Version, new_path: str) -> None:
        """Work that lives on in a file that this conversation made is still others'."""
        recorder = self._context.recorder
        inherited = before.inherited if before.session in self._context.memory.sessions else before.content
        look = recorder.look(Moment.SYNC, self._context.now)
        self._ledger.inherit(look, self._news.from_root(new_path), inherited)
