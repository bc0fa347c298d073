"""What repositories and plain folders share: collecting events, and when to refresh."""

import asyncio
import itertools
import os
import time
from collections.abc import Callable
from typing import NamedTuple

from ...state.base.errors import LookoutError
from ...state.records import Summary
from ..log import log
from ..stamps import CLOCK_SLACK_NS, StampCache
from ..tasks import start
from ..watching.folders import parent_of
from ..watching.watcher import Watcher
from .dirty_files import DirtyFiles
from .markers import Markers

_QUIET_PERIOD = 0.03
_LONGEST_DELAY = 0.25
# A small change is followed at once, so that the sync right after it finds the work done. A burst soon uses these up.
_EAGER_REFRESHES = 4
_MOST_FILES_WHEN_EAGER = 16
_RETRY_WATCHING_AFTER = 300.0
# Past this, remembering each event costs more than looking at everything again.
_MOST_EVENTS = 100_000
# Shared, so that a tree that takes the place of another is never mistaken for it.
_versions = itertools.count(1)


class Snapshot(NamedTuple):
    summary: Summary | None = None
    reflog_mark: str = ""
    stashes: tuple[str, ...] = ()


class Work:
    """What has happened since the last refresh began. Paths are relative to the root, which is ""."""

    refs = index = operation = config = stashes = False
    # Nothing that is known of the files can be relied on.
    everything = False

    def __init__(self) -> None:
        self.files: set[str] = set()
        self.folders: set[str] = set()
        # Paths on which only git's own word will do.
        self.ask: set[str] = set()
        # What, in the git folders, made `refs` true.
        self.ref_paths: set[str] = set()
        self.git_folders: set[tuple[str, str]] = set()

    @property
    def is_only_files(self) -> bool:
        return bool(self.files) and not (self.everything or self.folders or self.refs or self.index or self.config)


def _identity(root: str) -> tuple[int, int, int] | None:
    """The owner counts, because git refuses another user's repository."""
    try:
        info = os.stat(root)
    except OSError:
        return None
    return info.st_dev, info.st_ino, info.st_uid


class Tree:
    """`snapshot`, `dirty`, `markers` and `error` change together, at the end of a refresh."""

    hash_name = "sha1"

    def __init__(self, root: str, watcher: Watcher | None) -> None:
        self.root = root
        self.snapshot: Snapshot | None = None
        self.dirty = DirtyFiles()
        # Small ignored files beside tracked ones. Their changes make no new version.
        self.ignored = DirtyFiles()
        self.markers = Markers(root)
        self.error: str | None = None
        self.version = 0
        self.submodules: dict[str, Tree] = {}
        self.why_unwatched: str | None = None
        # It is gone from its place, or another has taken that place.
        self.retired = False
        self.busy_since: float | None = None
        self.event_count = 0
        self.listeners: set[Callable[[], None]] = set()
        self.on_quiet: Callable[[Tree], None] = lambda tree: None
        self.baseline_was_awaited = False
        self._quiet_is_due = True
        self._running: Work | None = None
        self._full_seconds = self._partial_seconds = 0.0
        self._watcher = watcher
        self._watching = False
        self._watch_again_at = 0.0
        self._identity = _identity(root)
        self._loop = asyncio.get_running_loop()
        self._work: Work | None = None
        self._lock = asyncio.Lock()
        self._queued: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._eager_left = 0
        self._rest_until = 0.0
        self._refreshed_at = 0

    async def _refresh(self, work: Work) -> None:
        raise NotImplementedError

    def _stop_watching(self) -> None:
        raise NotImplementedError

    def follows(self, path: str) -> bool:
        """Whether a change to this file would show in `dirty`."""
        raise NotImplementedError

    async def is_tracked(self, path: str) -> bool:
        return False

    @property
    def is_settled(self) -> bool:
        return self._work is None and self.busy_since is None and not self.error and self.snapshot is not None

    @property
    def looks_at_everything(self) -> bool:
        """Whether the running or the next refresh does."""
        return not self._watching or any(work and work.everything for work in (self._running, self._work))

    @property
    def expected_seconds(self) -> float:
        """How long the last refresh of the kind that is due took."""
        return self._full_seconds if self.looks_at_everything else self._partial_seconds

    @property
    def state_for_superproject(self) -> object:
        """While this stays equal, so does this tree's row in a repository that has it as a submodule."""
        raise NotImplementedError

    def _new_version(self) -> None:
        self.version = next(_versions)

    def pending(self) -> Work:
        """The work for the next refresh, which follows soon even if nobody asks."""
        self.event_count += 1
        if self._timer is None and not self.retired:
            self._timer = self._loop.call_later(_QUIET_PERIOD, self._on_quiet, self.event_count, self._loop.time())
            self._eager_left = _EAGER_REFRESHES
        if self._work is None and self._eager_left:
            self._loop.call_soon(self._refresh_if_small)
        return self._due()

    def _refresh_if_small(self) -> None:
        work = self._work
        if not work or work.everything or work.config or work.folders or len(work.files) > _MOST_FILES_WHEN_EAGER:
            return
        if self._watching and self._eager_left:
            self._eager_left -= 1
            self.catch_up()

    def _due(self) -> Work:
        if self._work is None:
            self._work = Work()
        return self._work

    def _on_quiet(self, events_before: int, since: float) -> None:
        now = self._loop.time()
        stirring = self.event_count != events_before and now < since + _LONGEST_DELAY
        if stirring or (self._work and now < self._rest_until):
            self._timer = self._loop.call_later(_QUIET_PERIOD, self._on_quiet, self.event_count, since)
            return
        self._timer, self._quiet_is_due = None, True
        self.catch_up()

    def changed(self, path: str, is_folder: bool) -> None:
        if ".git" in path:
            holder, found, inner = f"/{path}/".partition("/.git/")
            if found and not holder:
                return self._retire()
            if found and inner not in ("", "HEAD/", "objects/", "refs/"):
                return None
            if found:
                path, is_folder = holder[1:], True
                self.pending().ask.add(path)
        work = self.pending()
        (work.folders if is_folder else work.files).add(path)
        if len(work.files) > _MOST_EVENTS:
            work.files.clear()
            self.events_lost()
        return None

    def folder_gone(self, prefix: str) -> None:
        if prefix:
            self.changed(parent_of(prefix), True)
        else:
            self._retire()

    def events_lost(self) -> None:
        work = self.pending()
        work.everything = work.config = work.index = True
        work.folders.add("")

    def _retire(self) -> None:
        if not self.retired:
            self.retired = True
            self._loop.call_soon(self._notify)

    def in_place(self) -> bool:
        """Renaming a folder above the root sends no event."""
        if _identity(self.root) != self._identity:
            self._retire()
        return not self.retired

    def poll(self, stamps: StampCache) -> bool:
        """Adds the work that no event announces. Returns whether a sync has to wait."""
        if not self._watching or self.error:
            self._due().everything = True
        return self._work is not None or self.busy_since is not None

    def catch_up(self) -> asyncio.Task[None] | None:
        """Does the pending work. Syncs that arrive during a refresh share the next one."""
        if self._queued:
            return self._queued
        busy = self._lock.locked()
        task = start(self._run())
        if busy:
            self._queued = task
        return task

    async def _run(self) -> None:
        async with self._lock:
            self._queued = None
            work, self._work = self._work, None
            is_quiet, self._quiet_is_due = self._quiet_is_due, False
            if self.retired:
                return
            version = self.version
            if work:
                await self._do(work)
            if is_quiet and not self.retired:
                try:
                    self.on_quiet(self)
                except Exception:
                    log.exception("A quiet moment in {!r} failed", self.root)
        if work and (self.version != version or not work.is_only_files):
            self._notify()

    async def _do(self, work: Work) -> None:
        started, self.busy_since, self._running = time.time_ns(), self._loop.time(), work
        try:
            await self._refresh(work)
            self._refreshed_at = started - CLOCK_SLACK_NS
        except Exception as error:
            if not isinstance(error, LookoutError | OSError):
                log.exception("Refreshing {!r} failed", self.root)
            self._stop_watching()
            self._watch_again_at = 0.0
            if self.error != str(error):
                self._new_version()
            self.error = str(error)
        finally:
            seconds = self._loop.time() - self.busy_since
            if work.everything or self.error:
                self._full_seconds = seconds
                self._rest_until = self._loop.time() + seconds
            else:
                self._partial_seconds = seconds
            self.busy_since = self._running = None
            if self.retired:
                self._stop_watching()

    def _notify(self) -> None:
        for listener in list(self.listeners):
            listener()

    def _should_start_watching(self) -> bool:
        return bool(self._watcher) and not self._watching and self._loop.time() >= self._watch_again_at

    def _give_up_watching(self, reason: Exception) -> None:
        self._stop_watching()
        self._watch_again_at = self._loop.time() + _RETRY_WATCHING_AFTER
        if self.why_unwatched != str(reason):
            log.warning("Not watching {!r}: {}", self.root, reason)
        self.why_unwatched = str(reason)

    def close(self) -> None:
        self.retired = True
        if self._timer:
            self._timer.cancel()
        if self.busy_since is None:
            self._stop_watching()
