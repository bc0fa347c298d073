"""File systems on which another machine's writes send no event."""

import os
import re

from ...state.base.paths import is_within
from .watcher import Unwatchable

_REMOTE = re.compile(
    r"nfs\d*|cifs|smb\w*|9p|drvfs|virtiofs|vboxsf|prl_fs|vmhgfs|afs|ceph|lustre|gpfs|beegfs|gfs2|ocfs2|fakeowner"
    r"|fuse(?!blk|ctl|\.fuse-overlayfs).*"
)


def refuse_remote(folders: tuple[str, ...], mountinfo: str) -> None:
    """`mountinfo` is the text of /proc/self/mountinfo."""
    types = {}
    for line in filter(None, mountinfo.split("\n")):
        place, _, source = line.partition(" - ")
        point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), place.split(" ")[4])
        types[point] = source.split(" ")[0]
    for folder in folders:
        holding = max((point for point in types if is_within(folder, point)), key=len, default=None)
        for point, kind in types.items():
            if (point == holding or is_within(point, folder)) and _REMOTE.fullmatch(kind):
                raise Unwatchable(
                    f"{point} is a {kind} mount, which does not report every change. A local disk is faster."
                )


def read_mountinfo() -> str:
    try:
        with open("/proc/self/mountinfo", "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
