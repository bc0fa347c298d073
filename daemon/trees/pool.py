"""One tree for each folder and git set-up, shared by all who hold it and closed when the last lets go."""

from collections.abc import Callable, Hashable

from ...state.git.runner import Git
from ..watching.watcher import Watcher
from .git.repository import Repository
from .plain_folder import PlainFolder
from .tree import Holder, Tree


class Pool:
    def __init__(self, watcher: Watcher | None) -> None:
        self.watcher = watcher
        # Called when a tree's events have paused and been followed, and after its first look. Never during a refresh.
        self.on_quiet: Callable[[Tree], None] = lambda tree: None
        self._trees: dict[Hashable, Tree] = {}
        self._keys: dict[Tree, Hashable] = {}

    def hold(self, root: str, git: Git | None, holder: Holder) -> Tree:
        """Without `git`, a plain folder."""
        key = root, git and git.identity
        tree = self._trees.get(key)
        if git and isinstance(tree, Repository) and not tree.answers_for(git):
            key = *key, git.search_path
            tree = self._trees.get(key)
        if tree is None or not tree.in_place():
            if git:
                tree = Repository(root, git, self.watcher, self._tell_quiet, self)
            else:
                tree = PlainFolder(root, self.watcher, self._tell_quiet)
            self._trees[key], self._keys[tree] = tree, key
        tree.holders.add(holder)
        return tree

    def _tell_quiet(self, tree: Tree) -> None:
        self.on_quiet(tree)

    def release(self, tree: Tree, holder: Holder) -> None:
        tree.holders.discard(holder)
        if not tree.holders and tree in self._keys:
            if self._trees.get(key := self._keys.pop(tree)) is tree:
                del self._trees[key]
            tree.close()
