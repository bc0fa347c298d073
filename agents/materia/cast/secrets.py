"""A copy of an ignored file may hold secrets too, whatever it is called."""

import contextlib
import os
from collections.abc import Iterable

from ....state.store.disk import OnDisk, read_from_disk
from .work import CastWork

_LARGEST = 64 * 1024


def copies_among(paths: Iterable[str], root: str, work: CastWork, home: str) -> set[str]:
    """Those files in `root` that have the very bytes of an ignored one in the user's tree, `home`."""
    originals: dict[int, list[tuple[str, int]]] = {}
    for name in work.private:
        with contextlib.suppress(OSError):
            info = os.lstat(f"{home}/{name}")
            originals.setdefault(info.st_size, []).append((f"{home}/{name}", info.st_mtime_ns))

    def is_copy(file: OnDisk) -> bool:
        # One that was written later is the copy, as of a `.env.example`.
        older = (path for path, written in originals.get(file.version.size, ()) if written < file.changed_ns)
        return file.version.content in work.taken_secrets or any(read_from_disk(one).data == file.data for one in older)

    files = ((path, read_from_disk(f"{root}/{path}", _LARGEST)) for path in paths if originals or work.taken_secrets)
    return {path for path, file in files if file.data and file.data.strip() and is_copy(file)}
