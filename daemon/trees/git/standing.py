"""A git that stays running and answers on its standard input, which is far quicker than starting one."""

import asyncio
import os
import select
import subprocess
from collections.abc import Callable

from ....state.git import runner
from ....state.git.runner import Git
from ...git_process import end, spawn

_MOST_RUNNING = 16
# Most answers take under 0.1 ms, less than a round of the event loop.
_BLOCKING_WAIT_MS = 1
# Such an answer is of no use to those who ask, and reading it would hold up other clients.
_LARGEST_ANSWER = 1 << 20
_idle: dict["StandingGit", subprocess.Popen[bytes]] = {}


class StandingGit:
    def __init__(self, git: Git, root: str, *arguments: str, without_index: bool = False) -> None:
        self._git = git
        self._root = root
        self._arguments = arguments
        self._without_index = without_index

    def close(self) -> None:
        """The next question starts another."""
        if process := _idle.pop(self, None):
            end(process)

    async def ask(self, question: bytes, is_whole: Callable[[bytes], bool]) -> bytes | None:
        """The question must fit a pipe. None if git gave up, or has too much to say."""
        process = _idle.pop(self, None) or spawn(
            self._git, self._root, self._arguments, subprocess.PIPE, subprocess.DEVNULL, self._without_index
        )
        answer = None
        try:
            answer = await _exchange(process, question, is_whole)
        finally:
            if answer is None:
                end(process)
            else:
                self.close()
                _idle[self] = process
        if len(_idle) > _MOST_RUNNING:
            next(iter(_idle)).close()
        return answer


async def _exchange(
    process: subprocess.Popen[bytes], question: bytes, is_whole: Callable[[bytes], bool]
) -> bytes | None:
    assert process.stdin and process.stdout
    pipe, answer = process.stdout.fileno(), b""
    try:
        process.stdin.write(question)
    except OSError:
        return None
    while not is_whole(answer):
        if not await _readable(pipe, block=not answer) or not (chunk := os.read(pipe, 1 << 16)):
            return None
        answer += chunk
        if len(answer) > _LARGEST_ANSWER:
            return None
    return answer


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
