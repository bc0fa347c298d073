"""What git holds. A commit or blob that the record names may have been pruned since."""

import contextlib

from ...state.git.runner import GitError
from ...state.store.records import LARGEST_KEPT
from ..git_process import run_git
from ..trees.git.porcelain import Diff
from ..trees.git.repository import Repository
from ..trees.tree import Tree


async def ask_git(tree: Tree | None, *arguments: str) -> bytes | None:
    if isinstance(tree, Repository):
        with contextlib.suppress(GitError):
            return await run_git(tree.git, tree.root, *arguments)
    return None


async def diff_or_nothing(tree: Tree | None, old: str | None, new: str | None) -> Diff:
    if isinstance(tree, Repository) and old != new:
        with contextlib.suppress(GitError):
            return await tree.commits.diff(old, new)
    return {}


async def read_blob(tree: Tree | None, blob: str, largest: int = LARGEST_KEPT) -> bytes | None:
    """Runs no filter. None if it is gone or too large."""
    size = await ask_git(tree, "cat-file", "-s", blob)
    return await ask_git(tree, "cat-file", "blob", blob) if size and int(size) <= largest else None


async def stashed_files(tree: Tree | None, stash: str) -> Diff:
    # The third parent, if there is one, holds the untracked files.
    return await diff_or_nothing(tree, None, f"{stash}^3") | await diff_or_nothing(tree, f"{stash}^", stash)


async def merge_result(tree: Tree) -> str:
    """The tree that git wrote to disk, conflict markers included, for the merge, pick or rebase that has stopped."""
    summary = tree.snapshot and tree.snapshot.summary
    if not summary or summary.operation not in ("merge", "rebase", "cherry-pick", "revert"):
        return ""
    return (await ask_git(tree, "rev-parse", "--verify", "--quiet", "AUTO_MERGE") or b"").decode().strip()
