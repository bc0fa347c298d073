"""Asks a `git check-ignore` that stays running, which is exact and far quicker than starting git."""

import asyncio
import os

from ....state.git.runner import Git
from .standing import StandingGit

# Fits the smallest pipe, so a write never blocks.
_BATCH_BYTES = 8000


class IgnoreCheck:
    def __init__(self, git: Git, root: str) -> None:
        self._git = StandingGit(git, root, "check-ignore", "--stdin", "-z", "--verbose", "--non-matching", "--no-index")

    def close(self) -> None:
        """Git reads the rules once, so call this when they change."""
        self._git.close()

    async def among(self, paths: list[str]) -> set[str]:
        """Those that are certainly ignored."""
        return await self.ignored(paths) or set()

    async def ignored(self, paths: list[str]) -> set[str] | None:
        """Those of `paths` that the rules ignore, tracked or not. None if git refused one, as it does behind a link."""
        ignored: set[str] = set()
        position = 0
        while position < len(paths):
            batch, first = bytearray(), position
            while position < len(paths) and len(batch) < _BATCH_BYTES:
                batch += b"./%s\0" % os.fsencode(paths[position])
                position += 1
            patterns = await self._ask(bytes(batch), position - first)
            if patterns is None:
                return None
            answers = zip(paths[first:position], patterns, strict=True)
            ignored.update(path for path, pattern in answers if pattern and not pattern.startswith(b"!"))
            if position < len(paths):
                await asyncio.sleep(0)
        return ignored

    async def _ask(self, batch: bytes, count: int) -> list[bytes] | None:
        answer = await self._git.ask(batch, lambda answer: answer.count(0) >= 4 * count)
        return None if answer is None else answer.split(b"\0")[2::4]
