"""The bytes of git's index."""

import asyncio
import os
import shutil
import struct
import tempfile

from ....state.git.runner import Git
from ...git_process import run_git

_EMPTY = b"DIRC" + struct.pack(">II", 2, 0)
_READ_IN_THREAD_FROM = 16 << 20


class IndexFile:
    def __init__(self, git: Git, root: str, git_dir: str) -> None:
        self._git = git
        self._root = root
        self._path = f"{git_dir}/index"

    async def read(self, join: bool) -> tuple[bytes, int]:
        """The content, and when it was written. `join`: the index is split, so have git make one file of a copy."""
        try:
            if not join:
                return await _read(self._path)
            with tempfile.TemporaryDirectory(prefix="pi-lookout-") as folder:
                copy = shutil.copy2(self._path, folder)
                written = int(os.stat(copy).st_mtime)
                settings = "-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"
                # In a sparse checkout git would drop the skip flag of files that are on disk for now.
                settings += "-c", "core.sparseCheckout=false"
                await run_git(self._git, self._root, *settings, "update-index", "--no-split-index", index=copy)
                return (await _read(copy))[0], written
        except FileNotFoundError:
            return _EMPTY, 0


async def _read(path: str) -> tuple[bytes, int]:
    with open(path, "rb", buffering=0) as file:
        info = os.fstat(file.fileno())
        data = await asyncio.to_thread(file.readall) if info.st_size > _READ_IN_THREAD_FROM else file.readall()
    return data, int(info.st_mtime)
