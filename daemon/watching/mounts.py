"""File systems on which another machine's writes send no event, and which may stop answering."""

import asyncio
import contextlib
import os
import re
import sys
import time
from functools import lru_cache, partial

from ...state.base.errors import LookoutError
from ...state.base.paths import is_within
from ..tasks import in_thread
from .watcher import Unwatchable

IS_MACOS = sys.platform == "darwin"
_REMOTE = re.compile(
    r"nfs\d*|cifs|smb\w*|9p|drvfs|virtiofs|vboxsf|prl_fs|vmhgfs|afs|ceph|lustre|gpfs|beegfs|gfs2|ocfs2|fakeowner"
    r"|fuse(?!blk|ctl|\.fuse-overlayfs).*"
)
# What is mounted below this also appears below the root.
_MACOS_DATA_VOLUME = "/System/Volumes/Data"
# For each mount: the latest question to its server, and when it was put.
_probes: dict[str, tuple[asyncio.Future[None], float]] = {}
# For each mount point: the kind of its file system if that is a remote one, else None.
Mounts = dict[str, str | None]


@lru_cache(maxsize=1)
def _linux_mounts(mountinfo: str) -> Mounts:
    """`mountinfo` is the text of /proc/self/mountinfo."""
    mounts: Mounts = {}
    for line in filter(None, mountinfo.split("\n")):
        place, _, source = line.partition(" - ")
        point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), place.split(" ")[4])
        kind = source.split(" ")[0]
        mounts[point] = kind if _REMOTE.fullmatch(kind) else None
    return mounts


def _macos_mounts() -> Mounts:
    """psutil asks the kernel for what it has cached, so a dead mount does not hold this up."""
    import psutil

    mounts: Mounts = {}
    for mount in psutil.disk_partitions(all=True):
        # A FUSE file system may call itself local.
        is_local = "local" in mount.opts.split(",") and "fuse" not in mount.fstype
        for point in (mount.mountpoint, mount.mountpoint.removeprefix(_MACOS_DATA_VOLUME) or "/"):
            mounts[point] = None if is_local else mount.fstype
    return mounts


def _mounts() -> Mounts:
    return _macos_mounts() if IS_MACOS else _linux_mounts(read_mountinfo())


def _holding(folder: str, mounts: Mounts) -> str | None:
    return max((point for point in mounts if is_within(folder, point)), key=len, default=None)


def refuse_remote(folders: tuple[str, ...]) -> None:
    mounts = _mounts()
    for folder in folders:
        holding = _holding(folder, mounts)
        for point, kind in mounts.items():
            if kind and (point == holding or is_within(point, folder)):
                cause = f"{point} is a {kind} mount, which does not report every change."
                raise Unwatchable(cause, "A local disk is faster.")


def remote_mount_of(folder: str) -> str | None:
    """Found without touching the folder."""
    mounts = _mounts()
    point = _holding(folder, mounts)
    return point if point and mounts[point] else None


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
