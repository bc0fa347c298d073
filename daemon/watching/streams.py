"""Streams of the events below some folders, from whichever observer watchdog has for this system."""

import os
import sys
from collections.abc import Callable
from typing import NamedTuple, Protocol

from watchdog import events
from watchdog.observers import Observer

from .watcher import Unwatchable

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


class StreamEvent(NamedTuple):
    path: str
    is_folder: bool
    # It was removed or renamed, though something may have its name again.
    is_gone: bool


# Called in the stream's own thread, with None if events were lost.
Receiver = Callable[[list[StreamEvent] | None], object]


class Stream(Protocol):
    # It must be opened anew after a folder has come or gone.
    loses_folders: bool

    def close(self) -> None: ...


class _ObservedStream(events.FileSystemEventHandler):
    # On Linux, watchdog keeps a watch for each folder, and loses track of them when folders move in quick succession.
    loses_folders = sys.platform == "linux"

    def __init__(self, top: str, receive: Receiver) -> None:
        self._receive = receive
        self._observer = Observer()
        self._observer.schedule(self, top, recursive=True, event_filter=_CHANGES)
        self._observer.start()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._receive(None)
            return
        changes = [
            StreamEvent(os.fsdecode(event.src_path), event.is_directory, event.event_type in ("deleted", "moved"))
        ]
        if event.dest_path:
            changes.append(StreamEvent(os.fsdecode(event.dest_path), event.is_directory, False))
        self._receive(changes)

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()


def open_stream(tops: list[str], receive: Receiver) -> Stream:
    """One stream for all `tops`, since events are in order only within a stream. Raises Unwatchable."""
    try:
        if len({os.stat(top).st_dev for top in tops}) > 1:
            raise Unwatchable("Its git folder is on another volume, whose events come in no order with its own.")
        if Observer.__name__ == "FSEventsObserver":  # pyright: ignore[reportAttributeAccessIssue]
            from .fsevents import FSEventsStream

            return FSEventsStream(tops, receive)
        if len(tops) > 1:
            raise Unwatchable("This watcher needs a .git folder inside the tree, to prove that it has seen all events.")
        return _ObservedStream(tops[0], receive)
    except (OSError, RuntimeError, SystemError, UnicodeError) as error:  # The last three are FSEvents' refusals.
        raise Unwatchable(f"The tree cannot be watched: {str(error).rstrip('.')}.") from error
