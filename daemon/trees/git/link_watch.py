"""Hears when a tracked file gains a hard link. Its folder's watch does not, nor of a write through that link."""

import os
import stat
from typing import NamedTuple

from ...watching.watcher import Release, Sink, Watcher

# It takes a watch for each file. In a larger repository, a new link is left to the periodic check.
MOST_FILES = 2000


class _Watch(NamedTuple):
    release: Release
    inode: int


def _lstat(file: str) -> os.stat_result | None:
    try:
        return os.lstat(file)
    except OSError:
        return None


def _is_linked(info: os.stat_result | None) -> bool:
    return info is not None and info.st_nlink > 1 and stat.S_ISREG(info.st_mode)


def has_other_links(file: str) -> bool:
    return _is_linked(_lstat(file))


class LinkWatch:
    def __init__(self, watcher: Watcher, root: str, sink: Sink) -> None:
        self._watcher = watcher
        self._root = root
        self._sink = sink
        self._watches: dict[str, _Watch] = {}

    def has(self, path: str, inode: int) -> bool:
        return path in self._watches and self._watches[path].inode == inode

    def renew(self, path: str) -> bool:
        """Watches the file that has this path now. Returns whether it has another link already."""
        file = f"{self._root}/{path}"
        release = self._watcher.watch_link_count(file, self._sink, path)
        self.drop(path)
        info = _lstat(file)
        if release:
            self._watches[path] = _Watch(release, info.st_ino if info else 0)
        return _is_linked(info)

    def drop(self, path: str) -> None:
        if watch := self._watches.pop(path, None):
            watch.release()

    def close(self) -> None:
        for path in list(self._watches):
            self.drop(path)
