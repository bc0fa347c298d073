"""The repositories within a repository. Each is followed as a tree of its own.

While the outer one is watched, its refresh includes its submodules, and git is asked about one only when its row may
have changed. The other inner trees bear on no row, and are brought up to date independently.
"""

import asyncio
from typing import Protocol

from ....state.git.runner import Git
from ...stamps import StampCache
from ..tree import Holder, Tree


class Repositories(Protocol):
    def hold(self, root: str, git: Git, holder: Holder) -> Tree: ...

    def release(self, tree: Tree, holder: Holder) -> None: ...


class HeldTrees:
    """Trees by their folder in the outer one."""

    def __init__(self, outer: Tree, git: Git, pool: Repositories) -> None:
        self.trees: dict[str, Tree] = {}
        self._outer = outer
        self._git = git
        self._pool = pool

    @property
    def is_attended(self) -> bool:
        return self._outer.is_attended

    def on_refreshed(self) -> None:
        self._outer.tell_holders()

    def are_in_place(self) -> bool:
        return all(tree.in_place() for tree in self.trees.values())

    def keep(self, folders: set[str]) -> None:
        for folder, tree in list(self.trees.items()):
            if folder not in folders or not tree.in_place():
                self._pool.release(self.trees.pop(folder), self)
        for folder in folders - self.trees.keys():
            self.trees[folder] = self._pool.hold(f"{self._outer.root}/{folder}", self._git, self)


class Submodules(HeldTrees):
    def __init__(self, outer: Tree, git: Git, pool: Repositories) -> None:
        super().__init__(outer, git, pool)
        self._as_asked: dict[Tree, object] = {}
        self._event_counts: dict[Tree, int] = {}

    def on_refreshed(self) -> None:
        if not self._outer.watching.is_on:
            self._outer.tell_holders()
        elif not self._outer.schedule.running:
            self._outer.schedule.soon()

    def changed(self) -> set[str]:
        return {
            folder for folder, tree in self.trees.items() if self._as_asked.get(tree) != tree.state_for_superproject
        }

    def poll(self, stamps: StampCache) -> bool:
        return any(tree.poll(stamps) for tree in self.trees.values()) or bool(self.changed())

    async def catch_up(self) -> set[str]:
        """Returns the submodules that git must now be asked about."""
        self.keep(set(self.trees))
        stamps: StampCache = {}
        if waits := [task for tree in self.trees.values() if tree.poll(stamps) and (task := tree.schedule.catch_up())]:
            await asyncio.wait(waits)
        changed = self.changed()
        self._as_asked = {tree: tree.state_for_superproject for tree in self.trees.values()}
        self._event_counts = {tree: tree.schedule.event_count for tree in self.trees.values()}
        return changed

    def doubt_stirred(self) -> None:
        """After a status: git may have seen a passing state of a submodule that had events meanwhile."""
        for tree in self.trees.values():
            if self._event_counts.get(tree) != tree.schedule.event_count:
                self._as_asked.pop(tree, None)
