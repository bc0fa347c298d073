"""Finds the files, stashes and commits in which others' work lives on after a move or a copy."""

import heapq
import operator
import os
from collections.abc import Iterable
from functools import cached_property, partial
from itertools import chain, islice, starmap, takewhile

from ...state.store.disk import read_from_disk
from ...state.store.records import Version
from ..record.ledger import Moment
from ..tasks import paced
from .context import Context
from .in_git import InGit
from .news import FileNews, TreeNews
from .survival import Work, is_edited_copy

_MOST_NEW_FILES_SEARCHED = 20
# Comparing words is slow, so a far larger file is not taken for an heir, and a turn compares only so many bytes.
_MOST_GROWTH = 64 * 1024
_MOST_COMPARED = 16 << 20


def _shared_ending(path: str, other: str) -> int:
    """How many of their last names are the same."""
    pairs = zip(reversed(path.split("/")), reversed(other.split("/")), strict=False)
    return sum(takewhile(bool, starmap(operator.eq, pairs)))


class _Candidates:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = {}
        for path in paths:
            self._by_name.setdefault(os.path.basename(path), []).append(path)

    def likely_heirs(self, path: str) -> list[str]:
        """The files that a deleted one may have been moved to, its namesakes first."""
        namesakes = self._by_name.get(os.path.basename(path), [])
        nearest = heapq.nlargest(_MOST_NEW_FILES_SEARCHED, namesakes, key=partial(_shared_ending, path))
        others = islice(chain.from_iterable(self._by_name.values()), _MOST_NEW_FILES_SEARCHED)
        return list(dict.fromkeys([*nearest, *others]))[:_MOST_NEW_FILES_SEARCHED]


class Heirs:
    """In all of a turn's trees. The record is told of each file that is found, so that its own loss is reported."""

    def __init__(self, context: Context, all_news: list[TreeNews]) -> None:
        self._context = context
        self._all_news = all_news
        self._ledgers = {news.root: context.recorder.ledger(news.root) for news in all_news}
        self.in_git = {news.root: InGit(news, context.contents) for news in all_news}
        self._added_to_git: dict[str, _Candidates] = {}
        self._bytes_left = _MOST_COMPARED

    def close(self) -> None:
        for in_git in self.in_git.values():
            in_git.close()

    @cached_property
    def _files(self) -> dict[str, FileNews]:
        return {path: file for news in self._all_news for path, file in news.files.items()}

    @cached_property
    def _standing(self) -> dict[str, Version]:
        ledgers = self._ledgers.values()
        return {f"{ledger.root}/{name}": version for ledger in ledgers for name, version in ledger.files.items()}

    @cached_property
    def _places(self) -> dict[str, list[str]]:
        """By content: the uncommitted files, and those that have just changed."""
        places: dict[str, list[str]] = {}
        for path, version in self._standing.items():
            places.setdefault(version.content, []).append(path)
        for path, file in self._files.items():
            if file.is_changed and path not in self._standing:
                places.setdefault(file.after.content, []).append(path)
        return places

    async def has_copy(self, before: Version) -> bool:
        """One that has just been made, or that this conversation made. Any will do if this was its copy."""
        sessions = self._context.memory.sessions
        for other in self._places.get(before.content, ()):
            file, standing = self._files.get(other), self._standing.get(other, Version())
            if before.content == before.inherited or (file and file.is_changed) or standing.session in sessions:
                self.hand_on(before, other)
                return True
        return any([await one.holds(before.content) for one in self.in_git.values()])

    async def has_edited(self, path: str, before: Version, work: Work) -> bool:
        """Whether it was moved, and edited there. A file that is still there can only have gone to another worktree."""
        is_gone = not os.path.lexists(path)
        async for other in paced(self._written.likely_heirs(path) if is_gone else self._in_other_trees(path), 1):
            if self._may_compare(work, self._files[other].after.size):
                text = read_from_disk(other).data or b""
                if is_edited_copy(work, text, is_gone and self._context.substitutes_in(path, other)):
                    self.hand_on(before, other)
                    return True
        return is_gone and await self._is_edited_in_git(path, work)

    async def _is_edited_in_git(self, path: str, work: Work) -> bool:
        for root, in_git in self.in_git.items():
            if root not in self._added_to_git:
                self._added_to_git[root] = _Candidates(await in_git.added_paths())
            async for other in paced(self._added_to_git[root].likely_heirs(path), 1):
                texts = (text for text in await in_git.texts_of(other) if self._may_compare(work, len(text)))
                if any(is_edited_copy(work, text, self._context.substitutes_in(path, other)) for text in texts):
                    return True
        return False

    def _may_compare(self, work: Work, size: int) -> bool:
        if size > 2 * len(work.text) + _MOST_GROWTH or self._bytes_left <= 0:
            return False
        self._bytes_left -= len(work.text) + size
        return True

    def _in_other_trees(self, path: str) -> list[str]:
        names = [path.removeprefix(root) for root in self._ledgers if path.startswith(root + "/")]
        others = (root + name for root in self._ledgers for name in names if root + name != path)
        return [other for other in others if other in self._files and not self._files[other].after.committed]

    @cached_property
    def _written(self) -> _Candidates:
        return _Candidates(path for path, file in self._files.items() if file.after.exists and not file.after.committed)

    def hand_on(self, before: Version, new_path: str) -> None:
        """Work that lives on in a file that this conversation made is still others'."""
        context = self._context
        inherited = before.inherited if before.session in context.memory.sessions else before.content
        look = context.recorder.look(Moment.SYNC, context.now)
        for root in context.scene.roots:
            if new_path.startswith(root + "/"):
                context.recorder.ledger(root).inherit(look, new_path[len(root) + 1 :], inherited)
