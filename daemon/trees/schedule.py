"""When a tree is refreshed: at once for a small change, else when its events pause, and whenever a sync asks."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ..tasks import start
from .events import Events

_QUIET_PERIOD = 0.03
_LONGEST_DELAY = 0.25
# A small change is followed at once, so that the sync right after it finds the work done. A burst soon uses these up.
_EAGER_REFRESHES = 4
_MOST_FILES_WHEN_EAGER = 16


@dataclass(slots=True)
class Pace:
    """How long the last refresh of each kind took."""

    full_seconds: float = 0.0
    partial_seconds: float = 0.0
    # A full refresh that nobody waits for is put off until then, so that they take at most half of the time.
    rest_until: float = 0.0


@dataclass(slots=True)
class Running:
    events: Events
    since: float


@dataclass(slots=True)
class _Burst:
    """Events with no pause between them."""

    since: float
    timer: asyncio.TimerHandle
    eager_left: int = _EAGER_REFRESHES
    # The files that the eager refreshes have followed since a sync.
    files: frozenset[str] = frozenset()


class Schedule:
    def __init__(self, refresh: Callable[[Events], Awaitable[bool]], after: Callable[[bool], None]) -> None:
        """`refresh` returns whether it looked at everything. `after` is told whether this is a quiet moment."""
        self.due: Events | None = None
        self.running: Running | None = None
        self.event_count = 0
        self.pace = Pace()
        self._refresh = refresh
        self._after = after
        self._loop = asyncio.get_running_loop()
        self._lock = asyncio.Lock()
        self._queued: asyncio.Task[None] | None = None
        self._burst: _Burst | None = None
        self._is_about_to_check = False
        # A first look counts as one.
        self._is_quiet = True

    @property
    def is_idle(self) -> bool:
        return self.due is None and self.running is None

    @property
    def pending(self) -> list[Events]:
        """The events that the tree does not show yet."""
        return list(filter(None, (self.due, self.running and self.running.events)))

    @property
    def has_everything_to_do(self) -> bool:
        return any(events.everything for events in self.pending)

    def when_asked(self) -> Events:
        """The events for the next refresh."""
        if self.due is None:
            self.due = Events()
        return self.due

    def soon(self) -> Events:
        """The events for the next refresh, which follows even if nobody asks."""
        self.event_count += 1
        if self._burst is None:
            self._burst = _Burst(self._loop.time(), self._listen_for_pause())
        if self._burst.eager_left and not self._is_about_to_check:
            self._is_about_to_check = True
            self._loop.call_soon(self._refresh_if_small)
        return self.when_asked()

    def _refresh_if_small(self) -> None:
        self._is_about_to_check, due, burst = False, self.due, self._burst
        if not (due and burst and burst.eager_left) or due.is_broad or len(due.files) > _MOST_FILES_WHEN_EAGER:
            return
        files = burst.files | due.files
        # A checkout writes files, the index and then HEAD. Between the last two, it all looks staged.
        may_be_checkout = len(files) > 1 and not due.refs
        if not (may_be_checkout and (due.index or burst.eager_left == 1)):
            burst.eager_left -= 1
            self.catch_up()
            burst.files = files

    def _listen_for_pause(self) -> asyncio.TimerHandle:
        return self._loop.call_later(_QUIET_PERIOD, self._check_pause, self.event_count)

    def _check_pause(self, events_before: int) -> None:
        assert self._burst
        now = self._loop.time()
        stirring = self.event_count != events_before and now < self._burst.since + _LONGEST_DELAY
        if stirring or (self.due and now < self.pace.rest_until):
            self._burst.timer = self._listen_for_pause()
        else:
            self._burst, self._is_quiet = None, True
            self.catch_up()

    def catch_up(self) -> asyncio.Task[None] | None:
        """Follows the events that are due. Syncs that arrive during a refresh share the next one."""
        if self._burst:
            self._burst.files = frozenset()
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
            events, self.due = self.due, None
            is_quiet, self._is_quiet = self._is_quiet, False
            if events:
                await self._timed_refresh(events)
            self._after(is_quiet)

    async def _timed_refresh(self, events: Events) -> None:
        self.running = running = Running(events, self._loop.time())
        try:
            was_full = await self._refresh(events)
        finally:
            self.running = None
        now = self._loop.time()
        if was_full:
            self.pace.full_seconds = now - running.since
            self.pace.rest_until = now + self.pace.full_seconds
        else:
            self.pace.partial_seconds = now - running.since

    def close(self) -> None:
        if self._burst:
            self._burst.timer.cancel()
        self._burst = self.due = None
