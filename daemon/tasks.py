"""Running coroutines without slowing a quiet sync, and without holding up another client's."""

import asyncio
import concurrent.futures
import sys
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")
_running: set[asyncio.Task[None]] = set()


def start(coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None] | None:
    """Runs a coroutine now, and returns a task only if it has to wait. Most syncs never do.

    With plain tasks a quiet sync takes 15% longer, 0.35 ms against 0.30.
    Python 3.12's eager tasks do this. The coroutine must not use `asyncio.timeout`, which needs a task.
    """
    try:
        awaited = coroutine.send(None)
    except StopIteration:
        return None
    task = asyncio.ensure_future(_finish(coroutine, _taken_over(awaited)))
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


def _taken_over(awaited: asyncio.Future[Any] | None) -> asyncio.Future[Any] | None:
    """A task clears this mark on each future that is yielded to it. While it is set, nobody else can await that one."""
    if awaited is not None:
        awaited._asyncio_future_blocking = False
    return awaited


async def _finish(coroutine: Coroutine[Any, Any, None], awaited: asyncio.Future[Any] | None) -> None:
    try:
        while True:
            # gather passes a cancellation on, and leaves an exception for the coroutine to meet.
            await (asyncio.sleep(0) if awaited is None else asyncio.gather(awaited, return_exceptions=True))
            awaited = _taken_over(coroutine.send(None))
    except StopIteration:
        return
    finally:
        coroutine.close()


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Unlike an executor's thread, one that is stuck on a dead mount holds up neither other work nor our exit."""
    result: concurrent.futures.Future[T] = concurrent.futures.Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

    # After each system call the event loop waits this long for a busy thread. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(result)


async def paced(items: Iterable[T], every: int = 100) -> AsyncIterator[T]:
    """Lets the event loop run during a long loop. `items` must not change meanwhile."""
    for count, item in enumerate(items, 1):
        yield item
        if count % every == 0:
            await asyncio.sleep(0)
