"""What git holds. A commit or blob that the record names may have been pruned since."""

import asyncio
import contextlib

from ...state.git.runner import GitError
from ...state.store.records import LARGEST_KEPT
from ..git_process import run_git
from ..trees.git.porcelain import Diff
from ..trees.git.repository import Repository
from ..trees.git.standing import StandingGit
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


class BlobReader:
    """For many blobs, since starting a git takes far longer than reading one."""

    def __init__(self, tree: Tree | None) -> None:
        self._tree = tree
        self._standing: StandingGit | None = None
        if isinstance(tree, Repository):
            self._standing = StandingGit(tree.git, tree.root, "cat-file", "--batch")

    async def read(self, blob: str, largest: int = LARGEST_KEPT) -> bytes | None:
        await asyncio.sleep(0)  # Git answers too quickly for other clients to get a turn.
        with contextlib.suppress(GitError):
            if answer := self._standing and await self._standing.ask(f"{blob}\n".encode(), _is_whole_object):
                header, _, rest = answer.partition(b"\n")
                return rest[:-1] if header.split()[1] == b"blob" and len(rest) - 1 <= largest else None
        return await read_blob(self._tree, blob, largest)

    def close(self) -> None:
        if self._standing:
            self._standing.close()


def _is_whole_object(answer: bytes) -> bool:
    """A header ends in the size, or in "missing"."""
    header, newline, rest = answer.partition(b"\n")
    size = header.rpartition(b" ")[2]
    return bool(newline) and (not size.isdigit() or len(rest) > int(size))


async def stashed_files(tree: Tree | None, stash: str) -> Diff:
    # The third parent, if there is one, holds the untracked files.
    return await diff_or_nothing(tree, None, f"{stash}^3") | await diff_or_nothing(tree, f"{stash}^", stash)


async def merge_result(tree: Tree) -> str:
    """The tree that git wrote to disk, conflict markers included, for the merge, pick or rebase that has stopped."""
    summary = tree.snapshot and tree.snapshot.summary
    if not summary or summary.operation not in ("merge", "rebase", "cherry-pick", "revert"):
        return ""
    return (await ask_git(tree, "rev-parse", "--verify", "--quiet", "AUTO_MERGE") or b"").decode().strip()
