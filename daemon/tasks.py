"""Running coroutines without slowing a quiet sync, and without holding up another client's."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")
_running: set[asyncio.Task[None]] = set()


def start(coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None] | None:
    """Runs a coroutine now, and returns a task only if it has to wait. Most syncs never do.

    Python 3.12's eager tasks do this. The coroutine must not use `asyncio.timeout`, which needs a task.
    """
    try:
        awaited = coroutine.send(None)
    except StopIteration:
        return None
    task = asyncio.ensure_future(_finish(coroutine, awaited))
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


async def _finish(coroutine: Coroutine[Any, Any, None], awaited: asyncio.Future[Any] | None) -> None:
    try:
        while True:
            # gather passes a cancellation on, and leaves an exception for the coroutine to meet.
            await (asyncio.sleep(0) if awaited is None else asyncio.gather(awaited, return_exceptions=True))
            awaited = coroutine.send(None)
    except StopIteration:
        return
    finally:
        coroutine.close()


async def paced(items: Iterable[T], every: int = 100) -> AsyncIterator[T]:
    """Lets the event loop run during a long loop. `items` must not change meanwhile."""
    for count, item in enumerate(items, 1):
        yield item
        if count % every == 0:
            await asyncio.sleep(0)
