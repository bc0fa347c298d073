"""One git repository's summary, kept equal to `git status` by the cheapest step that is certain to be right."""

import asyncio
import contextlib
import heapq
import os
import time
from collections.abc import Callable
from itertools import islice

from ....state.git.runner import Git, GitError
from ....state.records import Summary
from ...git_process import run_git
from ...stamps import StampCache
from ...tasks import paced
from ...watching.folders import lineage, parent_of
from ...watching.watcher import Unwatchable, Watcher
from ..contents import Look, Reader
from ..dirty_files import Updates
from ..ignored_files import ignored_updates
from ..markers import marker_folders
from ..tree import Snapshot, Tree, Work
from .branch import follow_branch
from .commits import Commits
from .config import Config, read_config
from .dirty_updates import dirty_updates
from .follower import Follower
from .ignore_check import IgnoreCheck
from .listing import Listing, read_listing
from .operation import InProgress, read_operation
from .porcelain import Diff, Head, Status, literal
from .rows import Rows
from .status_question import ask_status
from .submodules import Repositories, Submodules
from .tracked import Tracked

_CONFLICTS_LISTED = 100
_STASHES_REMEMBERED = 100


def is_too_wide(folder: str, home: str) -> bool:
    """Home, or a folder above it. These are never walked."""
    return folder == "/" or f"{os.path.realpath(home)}/".startswith(folder + "/")


class Repository(Tree):
    commits: Commits  # From the first refresh on.

    def __init__(self, root: str, git: Git, watcher: Watcher | None, pool: Repositories) -> None:
        self._too_wide = is_too_wide(root, git.environment.get("HOME", "/"))
        super().__init__(root, None if self._too_wide else watcher)
        if self._too_wide:
            self.why_unwatched = "A home folder is too large to watch."
        self.git = git
        self.config: Config | None = None
        self.status_seconds = 0.0
        self._status_count = 0
        self._submodules = Submodules(self, git, pool)
        self._rows = Rows()
        self._head = Head()
        self._listing = Listing()
        self._follower: Follower | None = None
        self._in_progress = InProgress()

    def answers_for(self, git: Git) -> bool:
        """Whether a git of our identity, perhaps with another PATH, would run the same filters."""
        if git.search_path == self.git.search_path:
            return True
        return self.config is not None and all(
            git.find(word) == self.git.find(word) for word in self.config.filter_words
        )

    def follows(self, path: str) -> bool:
        return path in self.dirty.files or bool(self._follower and self._follower.index.entry(path))

    async def is_tracked(self, path: str) -> bool:
        if self._follower and self.busy_since is None and self._follower.knows_whether_tracked(path):
            return self._follower.index.entry(path) is not None
        try:
            listed = await run_git(self.git, self.root, "ls-files", "-z", *literal([path]))
        except GitError:
            return False
        return os.fsencode(path) in listed.split(b"\0")

    def poll(self, stamps: StampCache) -> bool:
        if self.config and (self.config.unwatched_files if self._watching else self.config.files).changed(stamps):
            self._due().config = True
        if self.submodules and self._submodules.poll(stamps):
            self._due()
        return super().poll(stamps)

    async def _refresh(self, work: Work) -> None:
        may_have_switched = work.refs or work.everything
        if work.config or not self.config or self.error or (may_have_switched and self.config.follows_branch):
            await self._reload_config(work)
        looks, reader = {}, Reader(self.hash_name)

        def look(path: str) -> Look:
            if path not in looks:
                known = None if path in work.files else self.dirty.files.get(path)
                looks[path] = reader.look(f"{self.root}/{path}", known and known.fingerprint, self._refreshed_at)
            return looks[path]

        # The first answer comes from a plain status, so that nobody waits for the watches.
        first = self.snapshot is None or self.error is not None
        try:
            if not first and self._should_start_watching():
                self._start_watching(work)
            found = await self._refresh_watched(self._follower, work, look) if self._follower else None
        except Unwatchable as reason:
            self._give_up_watching(reason)
            found = None
        if found is None:
            work.everything, work.folders = True, {""}
            found = await self._refresh_unwatched()
        await self._conclude(work, look, found)
        # A submodule that was refreshed meanwhile has not told us so.
        if self._should_start_watching() or (self.submodules and self._submodules.changed()):
            self.pending()

    async def _reload_config(self, work: Work) -> None:
        old = self.config
        self.config = await read_config(self.git, self.root, old.dirs if old and not self.error else None)
        self.hash_name = self.config.hash_name
        self.commits = Commits(self.git, self.root, self.config)
        work.refs = work.config = True
        if self._follower:
            self._follower.config = self.config
        if not old or old.signature != self.config.signature:
            work.folders.add("")
            self._watch_again_at = 0.0  # The change may be the remedy.

    def _start_watching(self, work: Work) -> None:
        assert self.config and self._watcher
        self._follower = Follower(self, self.git, self.config, self._rows, self._watcher)
        self._follower.start(self._retire)
        self._listing = Listing()
        self._watching, self.why_unwatched = True, None
        work.index = True
        work.folders.add("")

    def _stop_watching(self) -> None:
        if self._follower:
            self._follower.close()
        self._follower, self._watching = None, False
        self._submodules.keep(set())

    async def _refresh_unwatched(self) -> set[str]:
        """Returns the marker folders."""
        status, _ = await asyncio.gather(self._status(None, True, list_ignored=not self._too_wide), self._list_index())
        await self._rows.replace(status, None)
        self._head = status.head
        self._status_count += 1
        return self._listing.marker_folders | marker_folders([*status.ignored, *self._rows.row_of_untracked])

    async def _list_index(self) -> None:
        assert self.config
        if not self._listing.is_current:
            self._listing = await read_listing(self.git, self.root, self.config.dirs.own)

    async def _ignored_updates(self, tracked: Tracked) -> Updates:
        def qualifies(path: str) -> bool:
            return path in self._rows.ignored and ("/" not in path or tracked.has_beneath(parent_of(path)))

        paths, self._rows.touched_ignored = self._rows.touched_ignored, set()
        if not paths:
            return {}
        if self._follower:
            return await ignored_updates(self.root, self.ignored, paths, qualifies, self._follower.ignore.among)
        with contextlib.closing(IgnoreCheck(self.git, self.root)) as check:
            return await ignored_updates(self.root, self.ignored, paths, qualifies, check.among)

    async def _refresh_watched(self, follower: Follower, work: Work, look: Callable[[str], Look]) -> set[str]:
        """Returns the marker folders that may have changed."""
        await follower.absorb(work, look, await self._follow_branch(follower, work) if work.refs else {})
        if work.everything:
            self.commits.forget_diffs()  # A commit may have been replaced.
        if "" in work.folders and follower.config.files.changed({}):
            # It may have changed before there was a watch to say so.
            self.pending().config = True
        if work.folders or work.index:
            self._submodules.keep(set(filter(follower.is_submodule, follower.folders.nested)))
        if self.submodules:
            work.ask |= await self._submodules.catch_up()
        ask, refs, everything = work.ask, work.refs, work.everything
        while ask or refs or everything:
            pathspecs = None if everything else follower.pathspecs(ask, refs)
            ask = await self._ask_git(follower, pathspecs, refs or everything)
            ask |= await follower.enter_false_repositories()
            refs = everything = False
        found, follower.marker_folders = follower.marker_folders, set()
        return found | marker_folders(work.files)

    async def _follow_branch(self, follower: Follower, work: Work) -> Diff:
        if work.ref_paths != {f"refs/heads/{self._head.branch}"} or work.everything or work.config or work.folders:
            return {}
        followed = await follow_branch(self.git, self.root, follower.config.dirs.common, self._head, self.commits.diff)
        if not followed:
            return {}
        self._head, between_heads = followed
        self._status_count += 1
        work.refs = False
        return between_heads

    async def _ask_git(self, follower: Follower, pathspecs: list[str] | None, refs: bool) -> set[str]:
        """Returns the paths that the answer has put in doubt."""
        assert self._watcher
        had_intended = self._rows.has_intended
        status = await self._status(pathspecs, refs, list_ignored=True)
        await self._rows.replace(status, pathspecs)
        self._status_count += 1
        old = self._head
        self._head = status.head if refs else status.head._replace(ahead=old.ahead, behind=old.behind)

        # Git may have seen a state that lay between two of our refreshes, and that no comparison of them would show.
        if barrier := self._watcher.barrier([self.root]):
            await barrier
        if self._work and (self._work.refs or self._work.index):
            self._work.everything |= pathspecs is None
            self._work.ask.update(pathspecs or ())
        self._submodules.doubt_stirred()

        if pathspecs is None:
            return set()
        if self._rows.conflicts and pathspecs:
            return {""}
        doubtful = self._rows.to_ask_with(False) if self._rows.has_intended and not had_intended else set()
        if old.commit != self._head.commit:
            try:
                doubtful.update(await self.commits.diff(old.commit, self._head.commit))
            except GitError:
                return {""}
        covered = set(pathspecs)
        doubtful = {path async for path in paced(doubtful, 1000) if covered.isdisjoint(lineage(path))}
        return {""} if ".gitmodules" in doubtful else doubtful

    async def _status(self, pathspecs: list[str] | None, count_ahead: bool, list_ignored: bool = False) -> Status:
        assert self.config
        started = time.monotonic()
        status = await ask_status(
            self.git, self.root, self.config, self._too_wide, pathspecs, count_ahead, list_ignored
        )
        if pathspecs is None:
            self.status_seconds = time.monotonic() - started
        return status

    async def _conclude(self, work: Work, look: Callable[[str], Look], found_markers: set[str]) -> None:
        assert self.config
        rows, head, old = self._rows, self._head, self.snapshot or Snapshot()
        mark, stashes = old.reflog_mark, old.stashes
        moved = work.refs or work.ref_paths or work.everything or not old.summary or old.summary.head != head.commit
        if moved:
            recent = await self.commits.reflog("HEAD", 16 * 1024)
            mark = next((entry.mark for entry in recent if entry.commit == head.commit), "")
        if moved or work.stashes:
            stashes = tuple(
                entry.commit for entry in islice(await self.commits.reflog("refs/stash"), _STASHES_REMEMBERED)
            )
        if moved or work.operation:
            own = self.config.dirs.own
            self._in_progress = await read_operation(self.git, self.root, own, self.config.reftable, head.branch)
        tracked = self._follower.index if self._follower else self._listing
        updates = await dirty_updates(self.dirty.files, rows, tracked, work, look)
        ignored = await self._ignored_updates(tracked)

        count = len(rows.tracked) + (len(rows.untracked) if self.config.counts_untracked else 0)
        conflicts = tuple(heapq.nsmallest(_CONFLICTS_LISTED, rows.conflicts)) if rows.conflicts else ()
        summary = Summary(
            self.root, head.branch, head.commit, *head[2:], count, *self._in_progress, conflicts, len(rows.conflicts)
        )
        snapshot, markers = Snapshot(summary, mark, stashes), self.markers.files
        self.dirty.apply(updates)
        self.ignored.apply(ignored)
        self.markers.rescan(found_markers, work.folders)
        if updates or snapshot != old or self.error or markers is not self.markers.files:
            self.snapshot, self.error = snapshot, None
            self._new_version()

    async def verify(self) -> None:
        """Catches the writes that send no event: through a memory map, or a hard link outside the tree."""
        if not self._watching or self._work or self.busy_since:
            return
        before = self.event_count, self._status_count
        try:
            status = await self._status(None, False)
        except GitError:
            self.events_lost()
            return
        undisturbed = before == (self.event_count, self._status_count)
        if undisturbed and (status.rows, status.untracked) != (self._rows.tracked, self._rows.untracked):
            self.events_lost()

    @property
    def state_for_superproject(self) -> object:
        return self._status_count, bool(self._rows.tracked), bool(self._rows.untracked), self.error, self.retired
