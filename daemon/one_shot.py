"""Answers one request with no daemon, by the same code."""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import Iterator
from zlib import crc32

from ..state.base.errors import LookoutError
from ..state.base.paths import state_dir
from ..state.protocol import Turn, parse_request
from .lookout import Client, Lookout
from .state_file import encode


@contextlib.contextmanager
def _in_turn(turn: Turn | None) -> Iterator[None]:
    """One run at a time for each agent, as in the daemon. Each locks one byte of a file that stays empty."""
    with contextlib.ExitStack() as stack:
        if turn:
            with contextlib.suppress(OSError, LookoutError):
                lock = os.open(os.path.join(state_dir("timeline"), "turns.lock"), os.O_WRONLY | os.O_CREAT, 0o600)
                stack.callback(os.close, lock)
                fcntl.lockf(lock, fcntl.LOCK_EX, 1, crc32((turn.agent or turn.session).encode()))
        yield


def answer_once(line: bytes) -> str:
    request = parse_request(line)

    async def answer() -> str:
        lookout = Lookout(None, None)
        try:
            return encode(await lookout.sync(request, Client()))
        finally:
            lookout.close()

    with _in_turn(request.turn):
        return asyncio.run(answer())
