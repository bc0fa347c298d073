"""Follows a move of the checked-out branch alone, such as a commit, without a status and its load of the index."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from ....state.git.runner import Git, GitError
from ...git_process import run_git
from .porcelain import Diff, Head

_MOST_PATHS = 2000


async def follow_branch(
    git: Git, root: str, common_dir: str, head: Head, diff: Callable[[str | None, str], Awaitable[Diff]]
) -> tuple[Head, Diff] | None:
    """The new head and what it changed. None if a status is needed."""
    try:
        with open(f"{common_dir}/refs/heads/{head.branch}", "rb") as file:
            found = re.fullmatch(rb"([0-9a-f]{40,64})\n", file.read(100))
        if not found:
            return None
        commit = found[1].decode()
        if head.upstream:
            counting = run_git(git, root, "rev-list", "--left-right", "--count", f"{commit}...@{{upstream}}", "--")
            counts, changed = await asyncio.gather(counting, diff(head.commit, commit))
        else:
            counts, changed = b"0 0", await diff(head.commit, commit)
    except (OSError, GitError):
        return None
    ahead, behind = map(int, counts.split())
    return (
        (head._replace(commit=commit, ahead=ahead, behind=behind, upstream_gone=False), changed)
        if len(changed) <= _MOST_PATHS
        else None
    )
