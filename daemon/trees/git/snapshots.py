"""From git's answers, and the files that say how HEAD got there, to a repository's snapshot."""

import heapq
import os

from ....state.git.runner import Git
from ....state.records import Summary
from ..events import Events, Scope
from ..tree import Snapshot
from .answers import Answers
from .commits import Commits
from .config import Config
from .operation import InProgress, read_autostashes, read_operation

_CONFLICTS_LISTED = 100


class Snapshots:
    """Reads again only what the events may have changed."""

    def __init__(self, git: Git, root: str) -> None:
        self._git = git
        self._root = root
        self._last = Snapshot()
        self._in_progress = InProgress()
        self._is_jj = False

    async def take(self, answers: Answers, config: Config, commits: Commits, events: Events, scope: Scope) -> Snapshot:
        head, (last_summary, mark, stashes) = answers.head, self._last
        refs_stirred = bool(events.refs) or events.config or scope.everything
        moved = refs_stirred or not last_summary or last_summary.head != head.commit
        if moved:
            mark = await commits.mark_of(head.commit)
        if moved or events.operation:
            self._in_progress = await read_operation(self._git, self._root, config, head.branch)
        if moved or events.stashes or events.operation:
            autostashes = read_autostashes(config) if self._in_progress.operation else ()
            stashes = (*autostashes, *await commits.stashes())
        if scope.everything or ".jj" in scope.folders:
            self._is_jj = os.path.isdir(f"{self._root}/.jj")
        self._last = Snapshot(self._summary(answers, config), mark, stashes)
        return self._last

    def _summary(self, answers: Answers, config: Config) -> Summary:
        rows, head = answers.rows, answers.head
        return Summary(
            root=self._root,
            branch=head.branch,
            head=head.commit,
            upstream=head.upstream,
            ahead=head.ahead,
            behind=head.behind,
            uncommitted=len(rows.tracked) + (rows.untracked_count if config.counts_untracked else 0),
            operation=self._in_progress.operation,
            operation_branch=self._in_progress.branch,
            operation_source=self._in_progress.source,
            conflicts=tuple(heapq.nsmallest(_CONFLICTS_LISTED, rows.conflicts)) if rows.conflicts else (),
            conflict_count=len(rows.conflicts),
            upstream_gone=head.upstream_gone,
            jj=self._is_jj,
        )
