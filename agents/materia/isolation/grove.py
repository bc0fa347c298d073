"""A cast's private trees, which its tasks take in turn."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ....state.base.errors import LookoutError
from ....state.base.files import replace_file
from ....state.base.text import capped_list
from ....state.store.records import LARGEST_KEPT
from ....state.timeline.working_tree import read_in_tree
from ..cast.records import Task
from .checkouts import open_checkouts, remove_trees, tree_in, trees_folder
from .private_tree import PrivateTree, unindexed_changes

if TYPE_CHECKING:
    from ..cast.cast import Cast

_PACK = "work.pack"


class Grove:
    def __init__(self, cast: "Cast") -> None:
        self._cast = cast
        self._checkouts = open_checkouts(cast.site)
        self.git = self._checkouts.git
        self._free: list[PrivateTree] = []
        self._lock = threading.Lock()

    def open(self) -> None:
        state, pack = self._cast.state, self._cast.artifacts.path(_PACK)
        # Until something has been built, a resume starts from the user's files as they are by then.
        if state.whole.result == state.whole.base and not any(task.base for task in state.tasks):
            state.anchor = self._checkouts.anchor()
            state.whole.base = state.whole.result = self._users_files()
        elif os.path.exists(pack):
            with open(pack, "rb") as file:
                self.git.run("unpack-objects", "-q", stdin=file.read())

    def _users_files(self) -> str:
        root = self._cast.site.root
        with tempfile.TemporaryDirectory() as folder:
            git = self._checkouts.indexed(os.path.join(folder, "index"))
            tracked, new = unindexed_changes(git)
            large = {path for path in new if read_in_tree(root, f"{root}/{path}", -1).version.size > LARGEST_KEPT}
            if apart := large.union(path for path in new if path.endswith("/")):
                names = capped_list(sorted(apart))
                self._cast.audience.warn(
                    f"Too large or a repository, so only `copy` brings it to a private tree: {names}"
                )
            git.take_from_disk({*tracked, *new} - apart)
            return git.line("write-tree", "--missing-ok")

    @contextlib.contextmanager
    def tree_for(self, task: Task) -> Iterator[PrivateTree]:
        with self._lock:
            tree = self._free.pop() if self._free else self._new_tree(task)
        tree.switch_to(task.result)
        self._checkouts.show_as_committed(tree.site.root, _index_of(tree.site.root), self._cast.state.anchor, task.base)
        yield tree
        # After a failure it may hold anything, and the cast is stopping.
        self._free.append(tree)

    def _new_tree(self, task: Task) -> PrivateTree:
        site = self._cast.site
        folder = os.path.join(trees_folder(site), os.urandom(4).hex())
        os.makedirs(folder, 0o700)
        root = tree_in(folder, site)
        return PrivateTree(self._cast, self._checkouts.add(root, _index_of(root), self._cast.state.anchor, task.base))

    def close(self) -> None:
        """Leaves no tree. No ref holds the work either, so it is packed, out of the reach of `git gc`."""
        state, pack = self._cast.state, self._cast.artifacts.path(_PACK)
        self._free.clear()
        remove_trees(self._cast.site)
        if not state.is_isolated:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(pack)
            return
        trees = {tree for task in (state.whole, *state.tasks) for tree in (task.base, task.result) if tree}
        known = [f"^{state.anchor}^{{tree}}"] if state.anchor else []
        with contextlib.suppress(LookoutError, OSError):  # The loose objects still serve for two weeks.
            revisions = "".join(f"{revision}\n" for revision in [*trees, *known]).encode()
            replace_file(pack, self.git.run("pack-objects", "-q", "--revs", "--stdout", stdin=revisions))


def _index_of(root: str) -> str:
    return f"{root}.index"
