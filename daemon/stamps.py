"""Notices changes to single files by stat. That follows links, and needs no watch on a busy folder such as home."""

import os
import time
from collections.abc import Iterable

# File times advance in kernel ticks, so a write this close to a read may not show in them.
CLOCK_SLACK_NS = 20_000_000

Stamp = tuple[int, int, int] | None
StampCache = dict[str, Stamp]


def stamp(path: str) -> Stamp:
    try:
        info = os.stat(path)
    except OSError:
        return None
    return info.st_ctime_ns, info.st_size, info.st_ino


def changed_ns(path: str) -> int:
    """When the entry itself was last written or moved into place. 0 if there is none."""
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return 0


def written_ns(path: str) -> int:
    """A move keeps this time. 0 if there is no entry."""
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0


def _or_missing_folder(path: str) -> str:
    """While a folder is missing, one check covers every file that might be in it."""
    while (folder := os.path.dirname(path)) != path and not os.path.lexists(folder):
        path = folder
    return path


class Stamps:
    """The state of some files that were read no earlier than `read_at`."""

    def __init__(self, paths: Iterable[str], read_at: int) -> None:
        self._stamps = {path: stamp(path) for path in map(_or_missing_folder, paths)}
        now = time.time_ns()
        self._doubtful = any(known and read_at - CLOCK_SLACK_NS < known[0] <= now for known in self._stamps.values())

    def changed(self, cache: StampCache) -> bool:
        """`cache` lasts for one sync, in which many repositories ask about the same files."""
        for path, known in self._stamps.items():
            if path not in cache:
                # Most of these files do not exist, and access() is several times cheaper than a stat that raises.
                cache[path] = stamp(path) if known or os.access(path, os.F_OK) else None
            if cache[path] != known:
                return True
        return self._doubtful
