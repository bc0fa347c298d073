"""A file's present version, read from disk."""

import os
import stat
from typing import NamedTuple

from .records import LARGEST_KEPT, Version, content_id, unread_id


class OnDisk(NamedTuple):
    version: Version
    # None if there is no file, or it was not read.
    data: bytes | None = None
    # When it was last written or moved into place.
    changed_ns: int = 0


def stat_signature(info: os.stat_result) -> str:
    """The extension writes the same text for the files that tools touch."""
    return f"{info.st_mtime_ns}:{info.st_size}"


def read_from_disk(path: str, largest: int = LARGEST_KEPT) -> OnDisk:
    """Follows no link at the end of the path. A folder, a FIFO or a device counts as no file."""
    try:
        info = os.lstat(path)
    except OSError:
        return OnDisk(Version())
    if not (stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)):
        return OnDisk(Version())
    signature = stat_signature(info)
    data = _read(path, info) if info.st_size <= largest else None
    content = unread_id(signature) if data is None else content_id(data)
    size = info.st_size if data is None else len(data)
    return OnDisk(Version(content, info.st_mode, size, signature), data, info.st_ctime_ns)


def _read(path: str, info: os.stat_result) -> bytes | None:
    try:
        if stat.S_ISLNK(info.st_mode):
            return os.readlink(os.fsencode(path))
        # It may have become a FIFO since the stat.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            return os.read(descriptor, info.st_size)
        finally:
            os.close(descriptor)
    except OSError:
        return None
