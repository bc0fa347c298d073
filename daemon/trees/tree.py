"""What repositories and plain folders share: what is known of a tree, and how events become refreshes."""

import asyncio
import itertools
import os
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from ...state.base.errors import LookoutError
from ...state.base.paths import parent_of
from ...state.records import Summary
from ..log import log
from ..stamps import CLOCK_SLACK_NS, StampCache
from ..watching.watcher import Unwatchable, Watcher
from .dirty_files import DirtyFiles
from .events import Events
from .markers import Markers
from .schedule import Schedule
from .watch_state import WatchState

# Past this, remembering each event costs more than looking at everything again.
_MOST_EVENTS = 100_000
# Shared, so that a tree that takes the place of another is never mistaken for it.
_versions = itertools.count(1)


class Snapshot(NamedTuple):
    summary: Summary | None = None
    reflog_mark: str = ""
    stashes: tuple[str, ...] = ()


class Holder(Protocol):
    """A workspace, or the repository around an inner one."""

    @property
    def is_attended(self) -> bool:
        """Whether a client is connected, and may ask at any moment."""
        ...

    def on_refreshed(self) -> None: ...


def _identity(root: str) -> tuple[int, int, int] | None:
    """The owner counts, because git refuses another user's repository."""
    try:
        info = os.stat(root)
    except OSError:
        return None
    return info.st_dev, info.st_ino, info.st_uid


class Tree:
    """`snapshot`, `dirty`, `ignored`, `markers` and `error` change together, at the end of a refresh."""

    hash_name = "sha1"

    def __init__(self, root: str, watcher: Watcher | None, on_quiet: Callable[["Tree"], None]) -> None:
        self.root = root
        self.snapshot: Snapshot | None = None
        self.dirty = DirtyFiles()
        # Small ignored files outside ignored folders. Their changes make no new version.
        self.ignored = DirtyFiles()
        self.markers = Markers(root)
        self.error: LookoutError | None = None
        self.version = 0
        # It is gone from its place, or another has taken that place.
        self.retired = False
        self.holders: set[Holder] = set()
        self.watching = WatchState(root, watcher)
        self.schedule = Schedule(self._follow_events, self._after_refresh)
        self._on_quiet = on_quiet
        self._identity = _identity(root)
        self.refreshed_at = 0
        self._has_news = False

    async def _refresh(self, events: Events) -> bool:
        """Returns whether it looked at everything."""
        raise NotImplementedError

    def _stop_watching(self) -> None:
        raise NotImplementedError

    def follows(self, path: str) -> bool:
        """Whether a change to this file would show in `dirty`."""
        raise NotImplementedError

    async def is_tracked(self, path: str) -> bool:
        return False

    @property
    def has_crowds(self) -> bool:
        return False

    @property
    def inner_trees(self) -> "list[Tree]":
        """Submodules and nested repositories."""
        return []

    @property
    def independent_trees(self) -> "list[Tree]":
        """The trees within it, at any depth, that its own refresh does not bring up to date."""
        return []

    @property
    def state_for_superproject(self) -> object:
        """While this stays equal, so does this tree's row in a repository that has it as a submodule."""
        raise NotImplementedError

    def let_go(self) -> None:
        """Unless a client is connected, ends what would keep the tree's drive from being unmounted."""

    @property
    def is_attended(self) -> bool:
        return any(holder.is_attended for holder in self.holders)

    @property
    def is_settled(self) -> bool:
        return self.schedule.is_idle and not self.error and self.snapshot is not None

    def _new_version(self) -> None:
        self.version = next(_versions)

    def changed(self, path: str, is_folder: bool) -> None:
        if ".git" in path and "/.git/" in f"/{path}/":
            return self._git_folder_changed(*f"/{path}/".split("/.git/", 1))
        events = self.schedule.soon()
        (events.folders if is_folder else events.files).add(path)
        if len(events.files) > _MOST_EVENTS:
            events.files.clear()
            self.events_lost()
        return None

    def _git_folder_changed(self, holder: str, inner: str) -> None:
        """The folder that holds it may have become a repository, or ceased to be one."""
        if not holder:
            self.retire()
        elif inner in ("", "HEAD/", "objects/", "refs/"):
            events = self.schedule.soon()
            events.folders.add(holder[1:])
            events.doubted.add(holder[1:])

    def folder_gone(self, prefix: str) -> None:
        if prefix:
            self.changed(parent_of(prefix), True)
        else:
            self.retire()

    def events_lost(self) -> None:
        events = self.schedule.soon()
        events.everything = events.config = events.index = True
        events.folders.add("")

    def retire(self) -> None:
        if not self.retired:
            self.retired = True
            asyncio.get_running_loop().call_soon(self.tell_holders)

    def in_place(self) -> bool:
        """Renaming a folder above the root sends no event."""
        if _identity(self.root) != self._identity:
            self.retire()
        return not self.retired

    def poll(self, stamps: StampCache) -> bool:
        """Adds what no event announces. Returns whether a sync has to wait."""
        if not self.watching.is_on or self.error:
            self.schedule.when_asked().everything = True
        return not self.schedule.is_idle

    async def _follow_events(self, events: Events) -> bool:
        if self.retired:
            return False
        started, version = time.time_ns(), self.version
        try:
            was_full = await self._refresh(events)
            self.refreshed_at = started - CLOCK_SLACK_NS
        except Exception as error:
            was_full = True
            self._fail(error)
        finally:
            if self.retired:
                self._shut_down()
        self._has_news = self.version != version or not events.is_only_files
        return was_full

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, LookoutError | OSError):
            log.exception("Refreshing {!r} failed", self.root)
        self._stop_watching()
        self.watching.retry_now()
        if not self.error or str(self.error) != str(error):
            self._new_version()
        self.error = error.with_traceback(None) if isinstance(error, LookoutError) else LookoutError(str(error))

    def _after_refresh(self, is_quiet: bool) -> None:
        self.let_go()
        if is_quiet and not self.retired:
            try:
                self._on_quiet(self)
            except Exception:
                log.exception("A quiet moment in {!r} failed", self.root)
        if self._has_news:
            self._has_news = False
            self.tell_holders()

    def tell_holders(self) -> None:
        for holder in list(self.holders):
            holder.on_refreshed()

    def _give_up_watching(self, reason: Unwatchable) -> None:
        self._stop_watching()
        self.watching.gave_up(reason)

    def _shut_down(self) -> None:
        self._stop_watching()

    def close(self) -> None:
        self.retired = True
        self.schedule.close()
        if not self.schedule.running:
            self._shut_down()
