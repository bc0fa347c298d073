"""What a tree needs from a source of file events."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Protocol

from ...state.base.errors import LookoutError


class Unwatchable(LookoutError):
    """Events cannot be trusted for a tree. With no remedy, that is how things must be."""


class Sink(Protocol):
    """Receives events. A path is the prefix given to `watch`, followed by the entry's name."""

    def changed(self, path: str, is_folder: bool) -> None: ...

    def folder_gone(self, prefix: str) -> None: ...

    def events_lost(self) -> None: ...


Release = Callable[[], None]


class Watcher(Protocol):
    # An event may come after the barrier, or never.
    may_miss_events: bool

    def cover(self, root: str, git_dirs: tuple[str, ...], sink: Sink) -> Release:
        """Prepares to watch folders in a tree. Raises Unwatchable."""
        ...

    def watch(self, folder: str, sink: Sink, prefix: str) -> Release:
        """Watches the entries of one folder. Raises Unwatchable, or OSError if the folder cannot be read."""
        ...

    def watch_link_count(self, file: str, sink: Sink, path: str) -> Release | None:
        """Tells the sink that `path` changed when the file gains a hard link. None if there is no watch to spare."""
        ...

    def keep_in_sight(self, files: Iterable[str]) -> None:
        """Has the next barriers check these by stat, if an event may be missed. If not, `files` is not even read."""
        ...

    def barrier(self, roots: list[str]) -> Awaitable[None] | None:
        """Once this is done, the sinks of these trees have heard of every change that finished before the call."""
        ...

    def close(self) -> None: ...
