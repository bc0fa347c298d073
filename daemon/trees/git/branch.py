"""Follows a commit, a reset or a switch of branch without a status and its load of the index."""

import asyncio
import contextlib
import os
import re
from typing import NamedTuple

from ....state.git.runner import Git, GitError
from ...git_process import run_git
from ...stamps import stamp
from .commits import Commits
from .config import Config
from .porcelain import TREE_DIFF, Diff, Head, parse_tree_diff
from .standing import StandingGit

_MOST_PATHS = 2000
# From this many commits on, it pays to count from the last known count.
LONG_DIVERGENCE = 200
_MOST_COMMITS_MOVED = 100
# diff-tree repeats a line that names no object. No path begins like this.
_END = b"/\n"
_BRANCHES = "refs/heads/"


class Moved(NamedTuple):
    head: Head
    between_heads: Diff


def _first_line(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.read(4096)).removesuffix("\n")


def _is_whole(answer: bytes) -> bool:
    return answer == _END or answer.endswith(b"\0" + _END)


class Branch:
    def __init__(self, git: Git, root: str) -> None:
        self._git = git
        self._root = root
        options = "-c", "core.deltaBaseCacheLimit=4m", *TREE_DIFF, "--stdin", "--always", "--parents"
        self._differ = StandingGit(git, root, *options, without_index=True)
        # Once git has compared a commit with another, it takes that for the commit's parent.
        self._reparented: set[str] = set()

    def close(self) -> None:
        """Git reads its configuration and the replaced commits once, so call this when they may have changed."""
        self._differ.close()
        self._reparented.clear()

    async def follow(self, config: Config, commits: Commits, old: Head, refs: set[str]) -> Moved | None:
        """`refs` are those that have changed since `old` was counted. None if a status is needed."""
        with contextlib.suppress(OSError, GitError):
            ref = _first_line(f"{config.dirs.own}/HEAD").removeprefix("ref: ")
            if old.branch and ref.startswith(_BRANCHES) and refs <= {"HEAD", ref}:
                return await self._follow(config, commits, old, ref.removeprefix(_BRANCHES))
        return None

    async def _follow(self, config: Config, commits: Commits, old: Head, branch: str) -> Moved | None:
        file = f"{config.dirs.common}/{_BRANCHES}{branch}"
        try:
            commit = _first_line(file)
        except FileNotFoundError:  # It is packed, or has no commit.
            head = await self._describe(branch, file)
            return head and await self._moved(commits, old, head)
        if not re.fullmatch("[0-9a-f]{40,64}", commit):
            return None
        head, upstream = Head(commit, branch), config.upstream_of(branch)
        if not upstream:
            return await self._moved(commits, old, head)
        is_same_upstream = upstream == config.upstream_of(old.branch) and old.upstream not in (None, branch)
        is_countable = is_same_upstream and not old.upstream_gone
        if is_countable and branch == old.branch and (moved := await self._after_commit(commits, old, commit)):
            return moved
        counting = self._count(old, head) if is_countable else self._describe(branch, file)
        counted, moved = await asyncio.gather(counting, self._moved(commits, old, head))
        return Moved(counted, moved.between_heads) if moved and counted and counted.commit == commit else None

    async def _after_commit(self, commits: Commits, old: Head, new: str) -> Moved | None:
        """None unless `new` has the old head as its only parent, and the upstream cannot hold it."""
        if new == old.commit:
            return Moved(old, {})
        if new in self._reparented or (old.behind and not old.ahead):
            return None
        diff = await self._ask(new, f"{new} {old.commit}")
        return self._remembered(commits, old, old._replace(commit=new, ahead=old.ahead + 1), diff)

    async def _moved(self, commits: Commits, old: Head, new: Head) -> Moved | None:
        assert new.commit
        diff = await self._diff(old.commit, new.commit) if old.commit else await commits.diff(None, new.commit)
        return self._remembered(commits, old, new, diff)

    def _remembered(self, commits: Commits, old: Head, new: Head, diff: Diff | None) -> Moved | None:
        if diff is None:
            return None
        if len(diff) > _MOST_PATHS:
            self.close()
            return None
        commits.remember(old.commit, new.commit, diff)
        return Moved(new, diff)

    async def _diff(self, old: str, new: str) -> Diff | None:
        if old == new:
            return {}
        self._reparented.add(new)
        diff = await self._ask(f"{new} {old}", f"{new} {old}")
        if diff is None:
            self.close()
        return diff

    async def _ask(self, question: str, expected_heading: str) -> Diff | None:
        """An answer is headed by the commit and its parents."""
        answer = await self._differ.ask(f"{question}\n".encode() + _END, _is_whole)
        heading, _, records = (answer or b"").removesuffix(_END).partition(b"\0")
        return await parse_tree_diff(records) if heading == expected_heading.encode() else None

    async def _describe(self, branch: str, file: str) -> Head | None:
        """With that setting, the upstream's name is as short as a status makes it."""
        fields = "--format=%(refname)%00%(symref)%00%(objectname)%00%(upstream:short)%00%(upstream:track)"
        arguments = "-c", "core.warnAmbiguousRefs=false", "for-each-ref", "--count=1", fields, _BRANCHES + branch
        before = stamp(file)
        output = os.fsdecode(await run_git(self._git, self._root, *arguments))
        # Git reads the branch once for its commit, and again to count.
        if stamp(file) != before or not output.startswith(f"{_BRANCHES}{branch}\0\0"):
            return None
        commit, upstream, track = output.split("\0")[2:]
        counts = {side: int(count) for side, count in re.findall(r"(ahead|behind) (\d+)", track)}
        return Head(commit, branch, upstream or None, counts.get("ahead", 0), counts.get("behind", 0), "gone" in track)

    async def _count(self, old: Head, new: Head) -> Head:
        """The two have one upstream, which has not moved."""
        is_long = old.ahead and old.ahead + old.behind >= LONG_DIVERGENCE
        if is_long and (ahead := await self._ahead_after_move(old, new)) is not None:
            return new._replace(upstream=old.upstream, ahead=ahead, behind=old.behind)
        sides = f"{new.commit}...{new.branch}@{{upstream}}"
        counts = await run_git(self._git, self._root, "rev-list", "--left-right", "--count", sides, "--")
        ahead, behind = map(int, counts.split())
        return new._replace(upstream=old.upstream, ahead=ahead, behind=behind)

    async def _ahead_after_move(self, old: Head, new: Head) -> int | None:
        """None unless the move lies wholly among commits that the upstream cannot reach."""
        options = "--left-right", "--parents", f"--max-count={_MOST_COMMITS_MOVED}"
        output = await run_git(self._git, self._root, "rev-list", *options, f"{old.commit}...{new.commit}", "--")
        lines = output.splitlines()
        lost = sum(line.startswith(b"<") for line in lines)
        # With one parent each, all descend from one commit. That is ahead itself if more were ahead than were lost.
        is_straight = len(lines) < _MOST_COMMITS_MOVED and all(line.count(b" ") == 1 for line in lines)
        return old.ahead + len(lines) - 2 * lost if is_straight and lost < old.ahead else None
