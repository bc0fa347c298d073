"""Tells edits from the files that a checkout, pull, rebase or stash only swapped."""

import os

from ..trees.git.porcelain import Diff
from ..trees.git.repository import Repository
from .changes import Change, TreeChanges, diff_or_nothing

_MOST_COMMITS_READ = 50


def has_commit(changes: TreeChanges) -> bool:
    if changes.moves is None:
        return changes.before.branch == changes.after.branch
    return any(move.kind in ("commit", "amend") or move.message.startswith("commit") for move in changes.moves)


async def committed_edits(changes: TreeChanges) -> set[str]:
    """The files that were edited and committed since the baseline."""
    if changes.moves is None:
        return set(changes.files).intersection(changes.between_heads) if has_commit(changes) else set()
    edits = set()
    moves = changes.moves[-_MOST_COMMITS_READ:]
    for number, move in enumerate(moves):
        # Of the commit that ends a conflict, only the files that were unfinished can have been edited.
        resolves = move.message.partition(":")[0].endswith(("(merge)", "(continue)"))
        if move.kind not in ("commit", "amend") and not resolves:
            continue
        # On another branch now, the edit no longer shows in the tree.
        left_behind = any(later.kind == "checkout" for later in moves[number:])
        for path, (_, blob, _) in (await diff_or_nothing(changes.tree, move.old, move.new)).items():
            if change := changes.files.get(path):
                if change.was.content != blob if change.was else not resolves:
                    edits.add(path)
            elif left_behind and not resolves and path not in changes.was_dirty:
                edits.add(path)
    return edits


async def uncommitted_edits(changes: TreeChanges, paths: list[str]) -> list[str]:
    """Those of the changed `paths` that git did not put there."""
    if not isinstance(changes.tree, Repository) or not paths:
        return paths
    before, after = set(changes.before.stashes.split()), set(changes.after.stashes.split())
    stashes = {stash: await _stashed(changes, stash) for stash in before | after}

    def from_stash(path: str, change: Change) -> bool:
        for stash, files in stashes.items():
            if path not in files:
                continue
            base, blob, _ = files[path]
            if not change.now:
                if stash not in before:
                    return True
            # A pop onto a newer commit merges, so the result is not the stashed content.
            elif change.now.fingerprint.content == blob or (stash not in after and change.now.head_blob != base):
                return True
        return False

    edits = [path for path in paths if not _swapped(changes, path, changes.files[path])]
    return [path for path in edits if not from_stash(path, changes.files[path])] if stashes else edits


async def _stashed(changes: TreeChanges, stash: str) -> Diff:
    # The third parent, if there is one, holds the untracked files.
    untracked = await diff_or_nothing(changes.tree, None, f"{stash}^3")
    return untracked | await diff_or_nothing(changes.tree, f"{stash}^", stash)


def _swapped(changes: TreeChanges, path: str, change: Change) -> bool:
    moved = path in changes.between_heads
    if not change.now:
        return moved or _restored_by_git(changes, path)
    if changes.after.operation in ("merge", "rebase") and not change.now.unstaged:
        return changes.before != changes.after
    # Git carries a dirty file across a change to it only through a stash or a merge.
    return bool(moved and change.was and not has_commit(changes))


def _restored_by_git(changes: TreeChanges, path: str) -> bool:
    """A file that is back as HEAD has it. Git writes the index after the files that it restores."""
    assert isinstance(changes.tree, Repository) and changes.tree.config
    try:
        restored = os.lstat(f"{changes.tree.root}/{path}").st_mtime_ns
        return restored <= os.stat(f"{changes.tree.config.dirs.own}/index").st_mtime_ns
    except OSError:
        return False
