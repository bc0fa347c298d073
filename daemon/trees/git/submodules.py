"""A repository's submodules. Each is followed as a tree of its own, and git is asked only when its row may change."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from ....state.git.runner import Git
from ...stamps import StampCache
from ..tree import Tree


class Repositories(Protocol):
    def hold(self, root: str, git: Git, listener: Callable[[], None]) -> Tree: ...

    def release(self, tree: Tree, listener: Callable[[], None]) -> None: ...


class Submodules:
    def __init__(self, parent: Tree, git: Git, pool: Repositories) -> None:
        self._parent = parent
        self._trees = parent.submodules
        self._git = git
        self._pool = pool
        self._as_asked: dict[str, object] = {}
        self._event_counts: dict[str, int] = {}

    def keep(self, folders: set[str]) -> None:
        for folder in self._trees.keys() - folders:
            self._pool.release(self._trees.pop(folder), self._on_refreshed)
            self._as_asked.pop(folder, None)
        for folder in folders - self._trees.keys():
            self._trees[folder] = self._pool.hold(f"{self._parent.root}/{folder}", self._git, self._on_refreshed)

    def _on_refreshed(self) -> None:
        if self._parent.busy_since is None:
            self._parent.pending()

    def changed(self) -> set[str]:
        return {
            folder for folder, tree in self._trees.items() if self._as_asked.get(folder) != tree.state_for_superproject
        }

    def poll(self, stamps: StampCache) -> bool:
        return any(tree.poll(stamps) for tree in self._trees.values()) or bool(self.changed())

    async def catch_up(self) -> set[str]:
        """Returns the submodules that git must now be asked about."""
        folders = set(self._trees)
        self.keep({folder for folder in folders if self._trees[folder].in_place()})
        self.keep(folders)
        stamps: StampCache = {}
        if waits := [task for tree in self._trees.values() if tree.poll(stamps) and (task := tree.catch_up())]:
            await asyncio.wait(waits)
        changed = self.changed()
        self._as_asked |= {folder: self._trees[folder].state_for_superproject for folder in changed}
        self._event_counts = {folder: tree.event_count for folder, tree in self._trees.items()}
        return changed

    def doubt_stirred(self) -> None:
        """After a status: git may have seen a passing state of a submodule that had events meanwhile."""
        for folder, tree in self._trees.items():
            if self._event_counts.get(folder) != tree.event_count:
                self._as_asked.pop(folder, None)
