"""Stands in on Linux for watchdog's C module `_watchdog_fsevents`, inside a daemon.

It learns of changes from inotify, and reports them as FSEvents may: a write only when the file is closed, a moved
folder without its contents, flags added up over a path's history, in late and shuffled batches. Files in the daemon's
starting folder make it worse:

drop     one batch in ten is replaced by a flag that asks for a rescan; with a flag's number in it, every batch is
hold     only cookies get through, and the rest follows once the file is gone
discard  only cookies get through, and the rest is lost with no flag
deaf     nothing gets through
respell  the disk spells each watched folder in capitals
refuse   a stream does not start
"""

import contextlib
import os
import random
import select
import struct
import sys
import time
from pathlib import Path

from watchdog.observers.inotify_c import InotifyConstants as In
from watchdog.observers.inotify_c import inotify_add_watch, inotify_init

# To give to Sandbox.start_daemon.
PRELUDE = f"""
import sys
sys.path.append({os.path.dirname(os.path.dirname(__file__))!r})
from support.fsevents_stand_in import install
install()
"""
# Apple's kFSEventStreamEventFlag constants, under watchdog's names.
FLAGS = {
    "must_scan_subdirs": 0x1,
    "is_user_dropped": 0x2,
    "is_kernel_dropped": 0x4,
    "is_root_changed": 0x20,
    "is_mount": 0x40,
    "is_unmount": 0x80,
    "is_created": 0x100,
    "is_removed": 0x200,
    "is_inode_meta_mod": 0x400,
    "is_renamed": 0x800,
    "is_modified": 0x1000,
    "is_owner_change": 0x4000,
    "is_xattr_mod": 0x8000,
    "is_file": 0x10000,
    "is_directory": 0x20000,
    "is_symlink": 0x40000,
}
_TRANSLATED = {
    In.IN_CREATE: "is_created",
    In.IN_DELETE: "is_removed",
    In.IN_ATTRIB: "is_inode_meta_mod",
    In.IN_MOVE: "is_renamed",
    In.IN_CLOSE_WRITE: "is_modified",
}
_SELF = In.IN_DELETE_SELF | In.IN_MOVE_SELF
_MASK = sum(_TRANSLATED) | _SELF | In.IN_ONLYDIR | In.IN_DONT_FOLLOW
_HEADER = struct.Struct("iIII")
_CONTROLS = Path.cwd()


class NativeEvent:
    def __init__(self, path, inode, flags, event_id):
        self.path, self.inode, self.flags, self.event_id = path, inode, flags, event_id
        for name, flag in FLAGS.items():
            setattr(self, name, bool(flags & flag))


def _is_on(control):
    return (_CONTROLS / control).exists()


def _is_cookie(path):
    return "cookie" in os.path.basename(path)


class Stream:
    def __init__(self, paths, latency=0.01):
        self._tops, self._latency = paths, latency
        self._random = random.Random(0)
        self._folders, self._history, self._waiting = {}, {}, {}
        self._is_stopped = False

    def stop(self):
        self._is_stopped = True

    def run(self, callback, started):
        if _is_on("refuse"):
            raise SystemError("Cannot start fsevents stream. Use a kqueue or polling observer instead.")
        self._fd = inotify_init()
        os.set_blocking(self._fd, False)
        os.set_inheritable(self._fd, False)
        for top in self._tops:
            self._watch_below(top)
        started()
        while not self._is_stopped:
            if select.select([self._fd], [], [], 0.02)[0]:
                time.sleep(self._latency * self._random.choice([0, 1, 5]))
                self._read()
            for batch in filter(None, self._batches()):
                paths, flags = zip(*batch, strict=True)
                callback(list(map(self._spelled, paths)), [None] * len(paths), list(flags), list(range(len(paths))))
        os.close(self._fd)

    def _watch_below(self, folder):
        descriptor = inotify_add_watch(self._fd, os.fsencode(folder), _MASK)
        if descriptor >= 0:
            self._folders[descriptor] = folder
            with contextlib.suppress(OSError):
                for entry in list(os.scandir(folder)):
                    if entry.is_dir(follow_symlinks=False):
                        self._watch_below(entry.path)

    def _read(self):
        data, offset = os.read(self._fd, 1 << 22), 0
        while offset < len(data):
            descriptor, mask, _, length = _HEADER.unpack_from(data, offset)
            offset += _HEADER.size + length
            folder, name = self._folders.get(descriptor), os.fsdecode(data[offset - length : offset].rstrip(b"\0"))
            if name:
                self._note(f"{folder}/{name}", mask)
            elif mask & _SELF and folder in self._tops:
                self._waiting[folder] = FLAGS["is_root_changed"]

    def _note(self, path, mask):
        if mask & In.IN_ISDIR and mask & (In.IN_CREATE | In.IN_MOVED_TO):
            self._watch_below(path)
        flags = sum(FLAGS[name] for bits, name in _TRANSLATED.items() if mask & bits)
        flags |= FLAGS["is_directory" if mask & In.IN_ISDIR else "is_file"]
        self._waiting[path] = self._history[path] = self._history.get(path, 0) | flags

    def _batches(self):
        """Cookies go last."""
        cookies = [(path, self._waiting.pop(path)) for path in list(self._waiting) if _is_cookie(path)]
        if _is_on("hold"):
            return [cookies]
        events, self._waiting = list(self._waiting.items()), {}
        if _is_on("deaf") or _is_on("discard"):
            return [] if _is_on("deaf") else [cookies]
        if events and _is_on("drop"):
            if flag := (_CONTROLS / "drop").read_text():
                return [[(self._tops[0], int(flag))], cookies]
            if self._random.random() < 0.1:
                return [[self._random.choice([("/", 0x3), (self._tops[0], 0x5), (self._tops[0] + "/", 0x1)])]]
        self._random.shuffle(events)
        cut = self._random.randint(0, len(events))
        return [events[:cut], events[cut:], cookies]

    def _spelled(self, path):
        for top in self._tops if _is_on("respell") else ():
            if path.startswith(top):
                return top.upper() + path[len(top) :]
        return path


def install():
    """Makes watchdog choose as it does on macOS."""
    module = sys.modules["_watchdog_fsevents"] = type(sys)("_watchdog_fsevents")
    module.Stream, module.NativeEvent = Stream, NativeEvent
    from watchdog import observers
    from watchdog.observers.fsevents import FSEventsObserver

    observers.Observer = FSEventsObserver
