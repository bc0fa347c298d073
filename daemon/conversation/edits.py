"""Of the files that changed during commands, tells edits from those that a checkout, pull, rebase or stash swapped."""

import os
from collections.abc import Callable
from itertools import islice, takewhile

from ...state.git.reflog import Move
from ...state.store.records import Version
from ..record.git_objects import diff_or_nothing, merge_result, stashed_files
from ..trees.dirty_files import DirtyFile
from ..trees.git.porcelain import Diff
from ..trees.git.repository import Repository
from .news import HeadMoves

_MOST_COMMITS_READ = 50


async def committed_since(tree: Repository, seconds: int) -> set[str]:
    """For a tree that the commands themselves have made, so that no record shows their edits."""
    entries = await tree.commits.reflog("HEAD")
    recent = islice(takewhile(lambda entry: int(entry.time) >= seconds, entries), _MOST_COMMITS_READ)
    edits: set[str] = set()
    for entry in [entry for entry in recent if entry.message.startswith("commit")]:
        parent = None if entry.message.startswith("commit (initial)") else f"{entry.commit}^"
        edits.update(await diff_or_nothing(tree, parent, entry.commit))
    return edits


class Edits:
    """Paths are from the root."""

    def __init__(
        self, tree: Repository, moved: HeadMoves, found: dict[str, Version], is_written: Callable[[str], bool]
    ) -> None:
        """`found`: each changed file as the commands found it. `is_written`: whether one visibly writes a file."""
        self._tree = tree
        self._moved = moved
        self._found = found
        self._is_written = is_written
        # What git itself made of each file, in an operation that has stopped.
        self._merged: Diff | None = None

    async def committed(self) -> set[str]:
        moved = self._moved
        if moved.moves is None:
            return self._found.keys() & moved.between_heads.keys() if moved.has_commit else set()
        edits, moves = set(), moved.moves[-_MOST_COMMITS_READ:]
        for number, move in enumerate(moves):
            resolves = move.message.partition(":")[0].endswith(("(merge)", "(continue)"))
            if resolves:
                edits |= await self._resolved_in(move)
            elif move.kind in ("commit", "amend"):
                # On another branch now, the edit no longer shows in the tree.
                edits |= await self._edited_in(move, any(later.kind == "checkout" for later in moves[number:]))
        return edits

    async def _edited_in(self, move: Move, is_left_behind: bool) -> set[str]:
        edits = set()
        for path, difference in (await diff_or_nothing(self._tree, move.old, move.new)).items():
            found = self._found.get(path)
            if found.content != difference.new_blob if found else is_left_behind and path not in self._tree.dirty.files:
                edits.add(path)
        return edits

    async def _resolved_in(self, move: Move) -> set[str]:
        """Of the commit that ends a conflict, only the files that are like neither side can have been edited."""
        changed = await diff_or_nothing(self._tree, move.old, move.new)
        other_side = f"{move.new}^2" if move.kind == "merge" else self._moved.before.head
        unlike_other_side = await diff_or_nothing(self._tree, other_side, move.new)
        edits = set()
        for path in changed.keys() & self._found.keys():
            found = self._found[path]
            if found.content != changed[path].new_blob and (not found.committed or path in unlike_other_side):
                edits.add(path)
        return edits | set(filter(self._is_written, self._found))

    async def uncommitted(self, paths: list[str]) -> list[str]:
        """Those of `paths` that git did not put there."""
        if paths and (merged := await merge_result(self._tree)):
            self._merged = await diff_or_nothing(self._tree, self._moved.after.head, merged)
        edits = [path for path in paths if not self._is_swapped(path)]
        stashes = {*self._moved.before.stashes[:5], *self._moved.after.stashes[:5]} if edits else ()
        for stash in stashes:
            files = await stashed_files(self._tree, stash)
            edits = [path for path in edits if not self._is_from_stash(path, stash, files)]
        return edits

    def _is_from_stash(self, path: str, stash: str, files: Diff) -> bool:
        if path not in files:
            return False
        now = self._tree.dirty.files.get(path)
        is_new = stash not in self._moved.before.stashes
        if is_new or not now:
            return is_new and not now
        # A pop onto a newer commit merges, so the result is not the stashed content.
        is_merged = stash not in self._moved.after.stashes and now.head_blob != files[path].old_blob
        return is_merged or now.fingerprint.content == files[path].new_blob

    def _is_swapped(self, path: str) -> bool:
        moved, now = self._moved, self._tree.dirty.files.get(path)
        if not now:
            return path in moved.between_heads or self._was_restored_by_git(path)
        if self._is_from_operation(path, now):
            return moved.before != moved.after and not self._is_written(path)
        # Git carries a dirty file across a change to it only through a stash or a merge.
        return path in moved.between_heads and not self._found[path].committed and not moved.has_commit

    def _is_from_operation(self, path: str, now: DirtyFile) -> bool:
        if self._moved.after.operation not in ("merge", "rebase") or now.unstaged:
            return False
        is_conflicted = now.mode and not now.staged_blob
        if self._merged is None or is_conflicted:
            return True
        return path in self._merged and self._merged[path].new_blob == now.staged_blob

    def _was_restored_by_git(self, path: str) -> bool:
        """A file that is back as HEAD has it. Git writes the index after the files that it restores."""
        assert self._tree.config
        try:
            restored = os.lstat(f"{self._tree.root}/{path}").st_mtime_ns
            return restored <= os.stat(f"{self._tree.config.dirs.own}/index").st_mtime_ns
        except OSError:
            return False
