"""A repository's reflogs, and the differences between its commits."""

import os
from collections.abc import Iterator
from itertools import chain, islice

from ....state.git.reflog import ReflogEntry, log_arguments, parse_log, read_file
from ....state.git.runner import Git, GitError
from ...git_process import run_git
from ..contents import object_id
from .config import Config
from .porcelain import Diff, read_tree_diff

# A conversation usually asks for the very diff that the refresh before it needed.
_DIFFS_REMEMBERED = 12
_LARGEST_DIFF_REMEMBERED = 2000
_STASHES_REMEMBERED = 100
_MOST_SUBJECTS_DECODED = 30


class Commits:
    def __init__(self, git: Git, root: str, config: Config) -> None:
        self._git = git
        self._root = root
        self._config = config
        self._diffs: dict[tuple[str | None, str | None], Diff] = {}

    async def reflog(self, ref: str) -> Iterator[ReflogEntry]:
        """Newest first. The latest entries have their subjects as git shows them, whatever they are encoded in."""
        entries = await self._entries(ref)
        latest = list(islice(entries, _MOST_SUBJECTS_DECODED))
        if undecoded := {entry.commit for entry in latest if entry.is_undecoded}:
            subjects = await self._subjects(undecoded)
            latest = [
                entry._replace(subject=subjects.get(entry.commit)) if entry.is_undecoded else entry for entry in latest
            ]
        return chain(latest, entries)

    async def mark_of(self, commit: str | None) -> str:
        """Of the latest move of HEAD to this commit."""
        return next((entry.mark for entry in await self._entries("HEAD", 16 * 1024) if entry.commit == commit), "")

    async def stashes(self) -> tuple[str, ...]:
        return tuple(entry.commit for entry in islice(await self._entries("refs/stash"), _STASHES_REMEMBERED))

    async def _entries(self, ref: str, *tail: int) -> Iterator[ReflogEntry]:
        dirs = self._config.dirs
        if self._config.refs_in_files:
            return read_file(dirs.own if ref == "HEAD" else dirs.common, ref, *tail)
        try:
            return parse_log(await run_git(self._git, self._root, *log_arguments(ref)))
        except GitError:  # The ref does not exist.
            return iter(())

    async def _subjects(self, commits: set[str]) -> dict[str, str]:
        options = "--no-walk", "--ignore-missing", "--no-show-signature", "--encoding=UTF-8", "--format=%H %s", "-z"
        try:
            output = await run_git(self._git, self._root, "log", *options, *commits, "--")
        except GitError:
            return {}
        records = (record.partition(" ") for record in os.fsdecode(output).split("\0"))
        return {commit: subject for commit, _, subject in records}

    async def diff(self, old: str | None, new: str | None) -> Diff:
        """None is the empty tree."""
        if (old, new) in self._diffs:
            return self._diffs[old, new]
        empty = object_id(self._config.hash_name, b"tree", b"")
        diff = await read_tree_diff(self._git, self._root, old or empty, new or empty)
        self.remember(old, new, diff)
        return diff

    def remember(self, old: str | None, new: str | None, diff: Diff) -> None:
        if len(diff) <= _LARGEST_DIFF_REMEMBERED:
            self._diffs = dict(list(self._diffs.items())[1 - _DIFFS_REMEMBERED :]) | {(old, new): diff}

    def forget_diffs(self) -> None:
        self._diffs = {}
