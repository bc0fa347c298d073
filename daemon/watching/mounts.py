"""File systems on which another machine's writes send no event, and which may stop answering."""

import asyncio
import contextlib
import os
import re
import time
from functools import lru_cache, partial

from ...state.base.errors import LookoutError
from ...state.base.paths import is_within
from ..tasks import in_thread
from .watcher import Unwatchable

_REMOTE = re.compile(
    r"nfs\d*|cifs|smb\w*|9p|drvfs|virtiofs|vboxsf|prl_fs|vmhgfs|afs|ceph|lustre|gpfs|beegfs|gfs2|ocfs2|fakeowner"
    r"|fuse(?!blk|ctl|\.fuse-overlayfs).*"
)
# For each mount: the latest question to its server, and when it was put.
_probes: dict[str, tuple[asyncio.Future[None], float]] = {}


@lru_cache(maxsize=1)
def _mount_types(mountinfo: str) -> dict[str, str]:
    """`mountinfo` is the text of /proc/self/mountinfo."""
    types = {}
    for line in filter(None, mountinfo.split("\n")):
        place, _, source = line.partition(" - ")
        point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), place.split(" ")[4])
        types[point] = source.split(" ")[0]
    return types


def _holding(folder: str, types: dict[str, str]) -> str | None:
    return max((point for point in types if is_within(folder, point)), key=len, default=None)


def refuse_remote(folders: tuple[str, ...], mountinfo: str) -> None:
    types = _mount_types(mountinfo)
    for folder in folders:
        holding = _holding(folder, types)
        for point, kind in types.items():
            if (point == holding or is_within(point, folder)) and _REMOTE.fullmatch(kind):
                cause = f"{point} is a {kind} mount, which does not report every change."
                raise Unwatchable(cause, "A local disk is faster.")


def remote_mount_of(folder: str) -> str | None:
    """Found without touching the folder."""
    types = _mount_types(read_mountinfo())
    point = _holding(folder, types)
    return point if point and _REMOTE.fullmatch(types[point]) else None


async def require_answer(mount: str, wait: float) -> None:
    """Any call on a dead mount would hold up the event loop, and every client with it. So a thread goes first."""
    now = time.monotonic()
    if mount not in _probes or _probes[mount][0].done():
        _probes[mount] = in_thread(partial(_ask_server, mount)), now
    probe, since = _probes[mount]
    await asyncio.wait([probe], timeout=max(since + wait - now, 0))
    if not probe.done():
        raise LookoutError(f"The mount at {mount} does not answer.", "Reconnect or unmount it.", "dead-mount")


def _ask_server(mount: str) -> None:
    """A stat might be answered from a cache."""
    with contextlib.suppress(OSError):  # A refusal is an answer too.
        os.statvfs(mount)


def read_mountinfo() -> str:
    try:
        with open("/proc/self/mountinfo", "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
