"""Looks at files on disk, within a budget, and tells whether two looks saw the same content."""

import hashlib
import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from ...state.store.disk import stat_signature
from .git.porcelain import ABSENT

LARGEST_READ = 1 << 20
_MOST_FILES = 2000
_MOST_BYTES = 16 << 20
_MOST_HANDED_ON = 128 << 10


class Fingerprint(NamedTuple):
    # The blob id of the raw bytes, ABSENT, or None for a file that was not read.
    content: str | None
    signature: str

    def same_as(self, other: "Fingerprint") -> bool:
        if self.content is not None and other.content is not None:
            return self.content == other.content
        return self.signature == other.signature


class FileStat(NamedTuple):
    mode: int = 0
    size: int = 0
    mtime_ns: int = 0
    ctime_ns: int = 0
    links: int = 0
    fingerprint: Fingerprint = Fingerprint(ABSENT, "")
    inode: int = 0
    # None if this look did not read it.
    data: bytes | None = None


_NOTHING = FileStat()


def object_id(hash_name: str, kind: bytes, data: bytes) -> str:
    return hashlib.new(hash_name, b"%s %d\0%s" % (kind, len(data), data), usedforsecurity=False).hexdigest()


class Reader:
    """One pass over some files. Large files, and all files once the budget is spent, are known by size and time."""

    def __init__(self, hash_name: str = "sha1") -> None:
        # The first few contents that it has read, by their ids, which spares the record a second read.
        self.contents: dict[str, bytes] = {}
        self._hash_name = hash_name
        self._files_left = _MOST_FILES
        self._bytes_left = _MOST_BYTES

    def look(self, path: str, known: Fingerprint | None = None, known_at: int = 0) -> FileStat:
        """A file that has not been touched since it was `known` is not read again. A folder counts as absent."""
        try:
            info = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return _NOTHING
        except OSError:
            return FileStat(mode=stat.S_IFDIR, fingerprint=Fingerprint(None, "unreadable"))
        if stat.S_ISDIR(info.st_mode):
            return FileStat(mode=info.st_mode)
        signature = stat_signature(info)
        data = None
        if not (known and known.signature == signature and info.st_ctime_ns < known_at):
            data = self._read(path, info)
            known = Fingerprint(None if data is None else object_id(self._hash_name, b"blob", data), signature)
            # The record's ids are SHA-1.
            is_handed_on = self._hash_name == "sha1" and _MOST_BYTES - self._bytes_left <= _MOST_HANDED_ON
            if is_handed_on and data is not None and known.content:
                self.contents[known.content] = data
        return FileStat(
            info.st_mode, info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_nlink, known, info.st_ino, data
        )

    def _read(self, path: str, info: os.stat_result) -> bytes | None:
        if not self._files_left or info.st_size > min(LARGEST_READ, self._bytes_left):
            return None
        self._files_left -= 1
        self._bytes_left -= info.st_size
        try:
            if not stat.S_ISREG(info.st_mode):
                return os.readlink(os.fsencode(path)) if stat.S_ISLNK(info.st_mode) else None
            # It may have become a FIFO since the stat.
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
            try:
                data = os.read(descriptor, info.st_size + 1)
            finally:
                os.close(descriptor)
        except OSError:
            return None
        return data if len(data) == info.st_size else None


class Looks:
    """The looks of one refresh, at most one for each file."""

    def __init__(
        self, root: str, hash_name: str, known: Callable[[str], Fingerprint | None], known_at: int, written: set[str]
    ) -> None:
        """A file that was `known` is not read again, unless its times or an event say that it was `written`."""
        self._root = root
        self._reader = Reader(hash_name)
        self._known = known
        self._known_at = known_at
        self._written = written
        self._looks: dict[str, FileStat] = {}

    @property
    def contents(self) -> dict[str, bytes]:
        return self._reader.contents

    def at(self, path: str, wants_data: bool = False) -> FileStat:
        if path not in self._looks:
            known = None if wants_data or path in self._written else self._known(path)
            self._looks[path] = self._reader.look(f"{self._root}/{path}", known, self._known_at)
        return self._looks[path]
