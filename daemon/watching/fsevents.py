"""macOS: watchdog's FSEvents emitter, with each event passed on as a path to look at.

Left to itself, the emitter drops the flags that report lost events, and the creation of any file whose inode it has
met. It also remembers every inode, and walks every folder that is moved.
"""

import unicodedata
from collections.abc import Iterator
from typing import Any

import _watchdog_fsevents  # pyright: ignore[reportMissingImports]
from watchdog.observers.api import EventQueue, ObservedWatch
from watchdog.observers.fsevents import FSEventsEmitter

from .streams import Receiver, StreamEvent

# FSEvents holds an event back this long after the one before it, and a sync waits for its cookie's.
_LATENCY = 0.001


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold()


def _calls_for_rescan(event: Any) -> bool:
    was_dropped = event.must_scan_subdirs or event.is_user_dropped or event.is_kernel_dropped
    return was_dropped or event.is_mount or event.is_unmount


def _changes(event: Any, path: str) -> Iterator[StreamEvent]:
    """Flags add up over an item's recent events, so they say what may have happened, and not in what order."""
    is_folder = event.is_directory or event.is_root_changed
    is_gone = event.is_removed or event.is_renamed or event.is_root_changed
    # A folder's extended attributes, which Finder and iCloud write, bear on nothing. Its mode does.
    if is_folder and (is_gone or event.is_created or event.is_owner_change or event.is_inode_meta_mod):
        yield StreamEvent(path, True, is_gone)
    if not is_folder or event.is_file or event.is_symlink:
        yield StreamEvent(path, False, False)


class FSEventsStream(FSEventsEmitter):
    loses_folders = False

    def __init__(self, tops: list[str], receive: Receiver) -> None:
        super().__init__(EventQueue(), ObservedWatch(tops[0], recursive=True))
        self._stream = _watchdog_fsevents.Stream(tops, latency=_LATENCY)
        self._tops = tops
        self._receive = receive
        self.start()

    def queue_events(self, timeout: float, events: list[Any]) -> None:
        changes = []
        for event in events:
            if not _calls_for_rescan(event) and (path := self._as_we_spell(event.path)):
                changes += _changes(event, path)
        if any(map(_calls_for_rescan, events)):
            self._receive(None)
        self._receive(changes)

    def _as_we_spell(self, path: str) -> str | None:
        """Events have the disk's spelling, and a top may have been given in another case or Unicode form."""
        for top in self._tops:
            if path.startswith(top + "/"):
                return path
        for top in self._tops:
            start = "/".join(path.split("/")[: top.count("/") + 1])
            if _folded(start) == _folded(top):
                return top + path[len(start) :]
        return None

    def close(self) -> None:
        self.stop()
        self.join()
