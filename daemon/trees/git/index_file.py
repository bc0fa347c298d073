"""The bytes of git's index."""

import asyncio
import os
import struct
from typing import NamedTuple

_EMPTY = b"DIRC" + struct.pack(">II", 2, 0)
_READ_IN_THREAD_FROM = 16 << 20


class Written(NamedTuple):
    """Tells one writing of the index from another."""

    seconds: int = 0
    inode: int = 0
    ending: bytes = b""

    def redates(self, before: "Written") -> bool:
        is_same_file = (self.inode, self.ending) == (before.inode, before.ending)
        return self.seconds < before.seconds or (is_same_file and self.seconds != before.seconds)


class IndexFile:
    def __init__(self, git_dir: str) -> None:
        self._git_dir = git_dir

    async def read(self) -> tuple[bytes, Written]:
        try:
            return await _read(f"{self._git_dir}/index")
        except FileNotFoundError:
            return _EMPTY, Written()

    async def read_shared(self, name: str) -> bytes:
        return (await _read(f"{self._git_dir}/sharedindex.{name}"))[0]


async def _read(path: str) -> tuple[bytes, Written]:
    with open(path, "rb", buffering=0) as file:
        info = os.fstat(file.fileno())
        data = await asyncio.to_thread(file.readall) if info.st_size > _READ_IN_THREAD_FROM else file.readall()
    return data, Written(int(info.st_mtime), info.st_ino, data[-64:])
