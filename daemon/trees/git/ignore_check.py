"""Asks a `git check-ignore` that stays running, which is exact and far quicker than starting git."""

import asyncio
import os
import select
import subprocess

from ....state.git import runner
from ....state.git.runner import Git
from ...git_process import end, spawn

_MOST_RUNNING = 16
# Fits the smallest pipe, so a write never blocks.
_BATCH_BYTES = 8000
# An answer takes under 0.1 ms, less than a round of the event loop.
_BLOCKING_WAIT_MS = 1
_idle: dict["IgnoreCheck", None] = {}


class IgnoreCheck:
    def __init__(self, git: Git, root: str) -> None:
        self._git = git
        self._root = root
        self._process: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        """Git reads the rules once, so call this when they change."""
        _idle.pop(self, None)
        if self._process:
            end(self._process)
            self._process = None

    async def among(self, paths: list[str]) -> set[str]:
        """Those that are certainly ignored."""
        return await self.ignored(paths) or set()

    async def ignored(self, paths: list[str]) -> set[str] | None:
        """Those of `paths` that the rules ignore, tracked or not. None if git refused one, as it does behind a link."""
        if not paths:
            return set()
        _idle.pop(self, None)
        ignored: set[str] = set()
        position = 0
        while position < len(paths):
            batch, first = bytearray(), position
            while position < len(paths) and len(batch) < _BATCH_BYTES:
                batch += b"./%s\0" % os.fsencode(paths[position])
                position += 1
            patterns = await self._ask(bytes(batch), position - first)
            if patterns is None:
                self.close()
                return None
            answers = zip(paths[first:position], patterns, strict=True)
            ignored.update(path for path, pattern in answers if pattern and not pattern.startswith(b"!"))
            if position < len(paths):
                await asyncio.sleep(0)
        _idle[self] = None
        if len(_idle) > _MOST_RUNNING:
            next(iter(_idle)).close()
        return ignored

    async def _ask(self, batch: bytes, count: int) -> list[bytes] | None:
        if not self._process:
            arguments = ("check-ignore", "--stdin", "-z", "--verbose", "--non-matching", "--no-index")
            self._process = spawn(self._git, self._root, arguments, subprocess.PIPE, subprocess.DEVNULL)
        assert self._process.stdin and self._process.stdout
        pipe, answer = self._process.stdout.fileno(), b""
        try:
            self._process.stdin.write(batch)
        except OSError:
            return None
        while answer.count(0) < 4 * count:
            if not await _readable(pipe, block=not answer) or not (chunk := os.read(pipe, 1 << 16)):
                return None
            answer += chunk
        return answer.split(b"\0")[2::4]


async def _readable(pipe: int, block: bool) -> bool:
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    if poll.poll(_BLOCKING_WAIT_MS if block else 0):
        return True
    loop = asyncio.get_running_loop()
    ready = loop.create_future()
    loop.add_reader(pipe, lambda: ready.done() or ready.set_result(None))
    try:
        await asyncio.wait([ready], timeout=runner.TIMEOUT)
    finally:
        loop.remove_reader(pipe)
    return ready.done()
