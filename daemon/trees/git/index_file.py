"""The bytes of git's index."""

import asyncio
import os
import struct
import tempfile
from collections.abc import Iterable
from typing import NamedTuple

from ....state.base.files import replace_file
from ....state.git.runner import Git, hooks_off
from ...git_process import run_git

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
    def __init__(self, git: Git, root: str, git_dir: str) -> None:
        self._git = git
        self._root = root
        self._path = f"{git_dir}/index"

    async def read(self, join: bool, hooks: Iterable[str] = ()) -> tuple[bytes, Written]:
        """`join`: the index is split, so have git make one file of a copy, without running the `hooks` so named."""
        try:
            data, written = await _read(self._path)
            return await self._joined(data, written, hooks) if join else data, written
        except FileNotFoundError:
            return _EMPTY, Written()

    async def _joined(self, data: bytes, written: Written, hooks: Iterable[str]) -> bytes:
        with tempfile.TemporaryDirectory(prefix="pi-lookout-") as folder:
            copy = f"{folder}/index"
            replace_file(copy, data)
            os.utime(copy, (written.seconds, written.seconds))
            # In a sparse checkout git would drop the skip flag of files that are on disk for now.
            settings = "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", *hooks_off(hooks)
            await run_git(self._git, self._root, *settings, "update-index", "--no-split-index", index=copy)
            return (await _read(copy))[0]


async def _read(path: str) -> tuple[bytes, Written]:
    with open(path, "rb", buffering=0) as file:
        info = os.fstat(file.fileno())
        data = await asyncio.to_thread(file.readall) if info.st_size > _READ_IN_THREAD_FROM else file.readall()
    return data, Written(int(info.st_mtime), info.st_ino, data[-64:])
