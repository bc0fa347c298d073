"""macOS and others: one recursive watchdog schedule for each repository. Its events come in order, so the barrier is
to write a cookie file in the git folder and wait to hear of it."""

import asyncio
import contextlib
import itertools
import os
import sys
from functools import partial

from watchdog import events
from watchdog.observers import Observer

from ...state.base.paths import is_within
from .watcher import Release, Sink, Unwatchable

_COOKIE_TIMEOUT = 1.0
# On Linux, watchdog keeps a watch for each folder, and loses track of them when folders move in quick succession.
_LOSES_FOLDERS = sys.platform == "linux"
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.EventsLostEvent,
    events.FileAttribEvent,
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]


class PortableWatcher(events.FileSystemEventHandler):
    may_miss_events = True

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._observer = Observer()
        self._observer.start()
        self._schedules = {}
        self._in_doubt: set[str] = set()
        self._sinks: dict[str, list[Sink]] = {}
        self._listeners: dict[str, list[tuple[Sink, str]]] = {}
        self._cookies: dict[str, asyncio.Future[None]] = {}
        self._cookie_numbers = itertools.count()

    def cover(self, root: str, git_dirs: tuple[str, ...], sink: Sink) -> Release:
        # A submodule and its git folder are both inside the schedule of the repository around it.
        tops = [top for top in (root, *self._schedules) if all(is_within(path, top) for path in (root, *git_dirs))]
        if not git_dirs or not tops or not os.path.isdir(os.path.join(tops[0], ".git")):
            raise Unwatchable("This watcher needs a .git folder inside the tree, to prove that it has seen all events.")
        top = tops[0]
        if top not in self._schedules:
            try:
                self._schedule(top)
            except OSError as error:
                raise Unwatchable(f"The tree cannot be watched: {error}.") from error
        self._sinks.setdefault(top, []).append(sink)
        return partial(self._uncover, top, sink)

    def _schedule(self, top: str) -> None:
        self._schedules[top] = self._observer.schedule(self, top, recursive=True, event_filter=_CHANGES)

    def _unschedule(self, top: str) -> None:
        self._in_doubt.discard(top)
        if schedule := self._schedules.pop(top, None):
            self._observer.unschedule(schedule)

    def _uncover(self, top: str, sink: Sink) -> None:
        self._sinks[top].remove(sink)
        if not self._sinks[top]:
            del self._sinks[top]
            self._unschedule(top)

    def watch(self, folder: str, sink: Sink, prefix: str) -> Release:
        if os.path.islink(folder) or not os.path.isdir(folder):
            raise NotADirectoryError(folder)
        self._listeners.setdefault(folder, []).append((sink, prefix))
        return partial(self._release, folder, sink, prefix)

    def _release(self, folder: str, sink: Sink, prefix: str) -> None:
        self._listeners[folder].remove((sink, prefix))
        if not self._listeners[folder]:
            del self._listeners[folder]

    def watch_link_count(self, file: str, sink: Sink, path: str) -> None:
        """A schedule cannot."""

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._loop.call_soon_threadsafe(self._lose_events, os.fsdecode(event.src_path))
            return
        for path in filter(None, (event.src_path, event.dest_path)):
            gone = path == event.src_path and event.event_type in ("deleted", "moved")
            self._loop.call_soon_threadsafe(self._deliver, os.fsdecode(path), event.is_directory, gone)

    def _deliver(self, path: str, is_folder: bool, gone: bool) -> None:
        if cookie := self._cookies.pop(path, None):
            cookie.set_result(None)
        if is_folder and _LOSES_FOLDERS and "/.git/objects/" not in path:
            self._in_doubt.update(top for top in self._schedules if is_within(path, top))
        folder, name = os.path.split(path)
        for sink, prefix in self._listeners.get(folder, ()):
            sink.changed(prefix + name, is_folder)
        for sink, prefix in self._listeners.get(path, ()) if gone else ():
            sink.folder_gone(prefix)

    async def barrier(self, roots: list[str]) -> None:
        tops = [top for top in self._sinks if any(is_within(root, top) for root in roots)]
        await asyncio.gather(*map(self._await_cookie, tops))

    async def _await_cookie(self, top: str) -> None:
        path = os.path.join(top, ".git", f"pi-lookout-cookie-{os.getpid()}-{next(self._cookie_numbers)}")
        heard = self._cookies[path] = self._loop.create_future()
        with contextlib.suppress(OSError):
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            await asyncio.wait([heard], timeout=_COOKIE_TIMEOUT)
            os.unlink(path)
        if self._cookies.pop(path, None):
            self._lose_events(top)
        if top in self._in_doubt:
            self._unschedule(top)
            with contextlib.suppress(OSError):  # Then no cookie is heard, and every sync looks at everything.
                self._schedule(top)
            self._lose_events(top)

    def _lose_events(self, path: str) -> None:
        for sink in [sink for top, sinks in self._sinks.items() if is_within(path, top) for sink in sinks]:
            sink.events_lost()

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
