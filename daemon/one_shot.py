"""Answers one request with no daemon, by the same code."""

import asyncio

from ..state.protocol import parse_request
from .lookout import Client, Lookout


def answer_once(line: bytes) -> str:
    async def answer() -> str:
        lookout = Lookout(None, None)
        try:
            return await lookout.sync(parse_request(line), Client())
        finally:
            lookout.close()

    return asyncio.run(answer())
