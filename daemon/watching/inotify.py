"""Linux: one inotify descriptor for all trees. The kernel queues an event before the write returns, so reading the
queue empty is the barrier."""

import asyncio
import ctypes
import errno
import fcntl
import os
import struct
import sys
import termios
from collections.abc import Iterable
from functools import partial

from watchdog.observers.inotify_c import InotifyConstants as In
from watchdog.observers.inotify_c import WatchDescriptor, inotify_add_watch, inotify_init, inotify_rm_watch

from .mounts import refuse_remote
from .watcher import Release, Sink, Unwatchable

_GONE = In.IN_DELETE_SELF | In.IN_MOVE_SELF | In.IN_UNMOUNT
_ENTRIES = In.IN_MODIFY | In.IN_ATTRIB | In.IN_CLOSE_WRITE | In.IN_MOVE | In.IN_CREATE | In.IN_DELETE
_MASK = _ENTRIES | In.IN_DELETE_SELF | In.IN_MOVE_SELF | In.IN_ONLYDIR | In.IN_DONT_FOLLOW | In.IN_EXCL_UNLINK
_HEADER = struct.Struct("iIII")
_ENCODING = sys.getfilesystemencoding()
# In a storm of events, read them in batches instead of waking for each.
_STORM_WAKES = 20
_STORM_PAUSE = 0.004
_MOST_LINK_WATCHES = 4096


def _spare_watches() -> int:
    """Single files get a small part of the user's limit, which folders and other programs need more."""
    try:
        with open("/proc/sys/fs/inotify/max_user_watches") as file:
            return min(int(file.read()) // 16, _MOST_LINK_WATCHES)
    except OSError:
        return 0


class InotifyWatcher:
    may_miss_events = False

    def __init__(self, max_watches: int | None) -> None:
        self._max_watches = max_watches
        self._listeners: dict[int, tuple[tuple[Sink, str], ...]] = {}
        self._link_listeners: dict[int, list[tuple[Sink, str]]] = {}
        self._most_link_watches = _spare_watches() if max_watches is None else 0
        self._sinks: set[Sink] = set()
        self._loop = asyncio.get_running_loop()
        self._fd = -1
        self._waiting_bytes = bytearray(4)
        self._wakes = 0
        self._woken_at = 0.0

    def _open(self) -> None:
        self._fd = inotify_init()
        if self._fd < 0:
            raise Unwatchable(
                f"inotify is not available ({os.strerror(ctypes.get_errno())}).",
                "Raise the limit: sudo sysctl fs.inotify.max_user_instances=1024",
            )
        os.set_blocking(self._fd, False)
        os.set_inheritable(self._fd, False)
        self._listen()

    def _listen(self) -> None:
        if self._fd >= 0:
            self._loop.add_reader(self._fd, self._on_readable)

    def _on_readable(self) -> None:
        now = self._loop.time()
        self._wakes = self._wakes + 1 if now - self._woken_at < 2 * _STORM_PAUSE else 0
        self._woken_at = now
        self._drain()
        if self._wakes > _STORM_WAKES:
            self._loop.remove_reader(self._fd)
            self._loop.call_later(_STORM_PAUSE, self._listen)

    def cover(self, root: str, git_dirs: tuple[str, ...], sink: Sink) -> Release:
        refuse_remote((root, *git_dirs))
        if self._fd < 0:
            self._open()
        self._sinks.add(sink)
        return partial(self._sinks.discard, sink)

    def watch(self, folder: str, sink: Sink, prefix: str) -> Release:
        descriptor = inotify_add_watch(self._fd, os.fsencode(folder), _MASK)
        if descriptor < 0:
            code = ctypes.get_errno()
            if code in (errno.ENOSPC, errno.ENOMEM):
                raise Unwatchable(
                    "The watch limit was reached.", "Raise it: sudo sysctl fs.inotify.max_user_watches=1048576"
                )
            raise OSError(code, os.strerror(code), folder)
        # Worktrees share folders, and a renamed folder is briefly known by both names.
        self._listeners[descriptor] = (*self._listeners.get(descriptor, ()), (sink, prefix))
        if self._max_watches is not None and len(self._listeners) > self._max_watches:
            self._release(descriptor, sink, prefix)
            raise Unwatchable("The watch limit was reached.", "Raise max_watches in the settings.")
        return partial(self._release, descriptor, sink, prefix)

    def _release(self, descriptor: int, sink: Sink, prefix: str) -> None:
        listeners = list(self._listeners.pop(descriptor))
        listeners.remove((sink, prefix))
        if listeners:
            self._listeners[descriptor] = tuple(listeners)
        else:
            inotify_rm_watch(self._fd, WatchDescriptor(descriptor))

    def watch_link_count(self, file: str, sink: Sink, path: str) -> Release | None:
        if len(self._link_listeners) >= self._most_link_watches:
            return None
        # The mask is added to the one that is there, in case a watched folder has taken the file's place.
        descriptor = inotify_add_watch(self._fd, os.fsencode(file), In.IN_ATTRIB | In.IN_DONT_FOLLOW | In.IN_MASK_ADD)
        if descriptor < 0 or descriptor in self._listeners:
            return None
        self._link_listeners.setdefault(descriptor, []).append((sink, path))
        return partial(self._release_link_count, descriptor, sink, path)

    def _release_link_count(self, descriptor: int, sink: Sink, path: str) -> None:
        self._link_listeners[descriptor].remove((sink, path))
        if not self._link_listeners[descriptor]:
            del self._link_listeners[descriptor]
            if descriptor not in self._listeners:
                inotify_rm_watch(self._fd, WatchDescriptor(descriptor))

    def keep_in_sight(self, files: Iterable[str]) -> None:
        """The barrier is exact."""

    def barrier(self, roots: list[str]) -> None:
        if self._fd >= 0:
            self._drain()

    def _drain(self) -> None:
        # Only what is queued now: a file written without pause must not keep a sync from returning.
        fcntl.ioctl(self._fd, termios.FIONREAD, self._waiting_bytes)
        size = int.from_bytes(self._waiting_bytes, sys.byteorder)
        data = os.read(self._fd, size) if size else b""
        offset, last = 0, None
        while offset < len(data):
            descriptor, mask, _, length = _HEADER.unpack_from(data, offset)
            offset += _HEADER.size + length
            event = descriptor, data[offset - length : offset], mask & ~_ENTRIES
            if event != last:
                self._deliver(*event)
                last = event

    def _deliver(self, descriptor: int, padded_name: bytes, flags: int) -> None:
        if padded_name:
            name = padded_name.rstrip(b"\0").decode(_ENCODING, "surrogateescape")
            for sink, prefix in self._listeners.get(descriptor, ()):
                sink.changed(prefix + name, bool(flags & In.IN_ISDIR))
        elif flags & _GONE:
            for sink, prefix in self._listeners.get(descriptor, ()):
                sink.folder_gone(prefix)
        elif flags & In.IN_Q_OVERFLOW:
            for sink in self._sinks:
                sink.events_lost()
        elif not flags:
            for sink, path in self._link_listeners.get(descriptor, ()):
                sink.changed(path, False)

    def close(self) -> None:
        if self._fd >= 0:
            self._loop.remove_reader(self._fd)
            os.close(self._fd)
            self._fd = -1
