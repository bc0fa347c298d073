"""Slow background duties: keeping hooked repositories warm, checking for silent writes, and expiry."""

import asyncio
import contextlib
import ctypes
import os
import time
from functools import partial

from ..state.base import paths
from ..state.base.errors import LookoutError
from ..state.git import registry, spool
from ..state.git.runner import LOCATING_VARIABLES
from ..state.protocol import Request
from .log import log
from .lookout import Client, Lookout
from .tasks import in_thread
from .trees.git.repository import Repository
from .watching.mounts import remote_mount_of
from .workspace import with_inner_trees

HOUR = 3600
_UNUSED_AFTER = 24 * HOUR
_EXPIRES_AFTER = 30 * 24 * HOUR
_MOST_STORED_BYTES = 256 << 20
_LONGEST_STAT = 5.0
_SHORTEST_RECHECK_PAUSE = 15.0
# git uses several cores for a status, so this keeps rechecks within 1% of one.
_PAUSE_PER_SECOND_OF_STATUS = 100 * min(os.cpu_count() or 1, 8)


async def tend_hourly(lookout: Lookout) -> None:
    while True:
        try:
            spool.rotate()
            for root in registry.registered():
                await _keep_warm(lookout, root)
            lookout.drop_unused(since=time.time() - _UNUSED_AFTER)
            await asyncio.to_thread(expire, paths.state_dir("rules"), time.time() - _EXPIRES_AFTER)
        except (OSError, LookoutError) as error:
            log.warning("Upkeep failed: {}", error)
        await asyncio.sleep(HOUR)


async def _keep_warm(lookout: Lookout, root: str) -> None:
    # A remote folder cannot be watched, so there is nothing to gain, and its mount may be dead.
    if remote_mount_of(root):
        return
    looking = in_thread(partial(os.path.isdir, root))
    await asyncio.wait([looking], timeout=_LONGEST_STAT)
    if looking.done() and looking.result():
        # The daemon may have been started from a shell that points git at another repository.
        environment = {name: value for name, value in os.environ.items() if name not in LOCATING_VARIABLES}
        client = Client()
        try:
            await lookout.sync(Request("sync", cwd=root, env=environment), client)
        finally:
            lookout.detach(client)


def expire(folder: str, before: float, most_bytes: int = _MOST_STORED_BYTES) -> None:
    """Removes the files last written before `before`, and the oldest ones past `most_bytes`."""
    files = []
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            with contextlib.suppress(OSError):
                info = os.stat(path)
                files.append((info.st_mtime, info.st_size, path))
    for written, size, path in sorted(files, reverse=True):
        most_bytes -= size
        if written < before or most_bytes < 0:
            with contextlib.suppress(OSError):
                os.unlink(path)
                if os.path.dirname(path) != folder:
                    os.rmdir(os.path.dirname(path))


def _give_back_memory() -> None:
    """glibc keeps what reading a large index took. That speeds up the next reading, so it stays while a client does."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


async def recheck_while_attached(lookout: Lookout, attached: asyncio.Event) -> None:
    while await attached.wait():
        # Before the pause, so that a client that connects at its very end is not forgotten.
        attached.clear()
        await asyncio.sleep(_SHORTEST_RECHECK_PAUSE)
        workspaces = [entry.workspace for entry in lookout.registrations.values() if entry.workspace.clients]
        if workspaces:
            attached.set()
        else:
            _give_back_memory()
        for tree in {tree for workspace in workspaces for tree in with_inner_trees(workspace.trees)}:
            if isinstance(tree, Repository) and not tree.retired:
                await tree.verify()
                await asyncio.sleep(tree.status_seconds * _PAUSE_PER_SECOND_OF_STATUS)
