"""Turns events in a git folder into a tree's events."""

import os

from ...watching.folders import FolderWatch
from ...watching.watcher import Unwatchable, Watcher
from ..tree import Tree

_REFS = {"HEAD", "packed-refs", "shallow", "refs", "reftable"}
_CONFIG = {"config", "config.worktree", "info"}
_OPERATION_FOLDERS = {"rebase-merge", "rebase-apply", "sequencer"}
_OPERATION = _OPERATION_FOLDERS | {"MERGE_HEAD", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD"}
_OPERATION |= {"BISECT_LOG", "BISECT_START", "MERGE_AUTOSTASH"}
_WATCHED_FOLDERS = {"refs", "reftable", "info"} | _OPERATION_FOLDERS
# In the common folder of a linked worktree, these belong to the main one.
_PER_WORKTREE = _OPERATION | {"HEAD", "index", "config.worktree"}


async def _unwanted(folders: list[str]) -> set[str]:
    return {folder for folder in folders if folder.partition("/")[0] not in _WATCHED_FOLDERS}


class GitDirWatch:
    def __init__(self, watcher: Watcher, git_dir: str, tree: Tree, own: bool) -> None:
        if any(os.path.islink(f"{git_dir}/{name}") for name in (*_REFS, "index")):
            raise Unwatchable(f"{git_dir} links to files elsewhere.", "A `git worktree` can be watched.")
        self._git_dir = git_dir
        self._tree = tree
        self._own = own
        self.folders = FolderWatch(watcher, git_dir, self, _unwanted)

    def changed(self, path: str, is_folder: bool) -> None:
        top = path.partition("/")[0]
        if path == "refs/stash.lock":
            # Dropping an older stash changes only the reflog, which is not watched. The lock goes last.
            self._tree.schedule.soon().stashes = True
        if path.endswith(".lock") or (not self._own and top in _PER_WORKTREE):
            return
        if is_folder and top in _WATCHED_FOLDERS:
            self._tree.schedule.soon().git_folders.add((self._git_dir, path))
        if top == "index":
            self._tree.schedule.soon().index = True
        elif top in ("objects", "packed-refs") or path.startswith(("refs/replace", "info/grafts")):
            # A replaced commit changes the status of any file, and its ref may be a packed one.
            self._tree.schedule.soon().everything = True
        elif top in _REFS:
            self._tree.schedule.soon().refs.add(path)
        elif top in _CONFIG:
            self._tree.schedule.soon().config = True
        elif top in _OPERATION:
            self._tree.schedule.soon().operation = True

    def folder_gone(self, prefix: str) -> None:
        if not prefix:
            self._tree.retire()

    def events_lost(self) -> None:
        """The tree hears of this itself."""
