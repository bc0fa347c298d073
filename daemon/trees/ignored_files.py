"""Small ignored files outside ignored folders, such as `.env`. They may hold secrets, so they are never read here."""

import os
import stat
from collections.abc import Awaitable, Callable, Iterable

from ...state.base.paths import parent_of
from ...state.store.disk import stat_signature
from ..tasks import paced
from .contents import Fingerprint
from .dirty_files import DirtyFile, DirtyFiles, Updates
from .git.porcelain import ABSENT

LARGEST = 64 * 1024
MOST = 500


def _rank(path: str) -> tuple[int, bool, str]:
    """Shallow and hidden files first, so that object files beside their sources do not push out a `.env`."""
    return path.count("/"), not os.path.basename(path).startswith("."), path


def _small_file(root: str, path: str) -> DirtyFile | None:
    try:
        info = os.lstat(f"{root}/{path}")
    except OSError:
        return None
    if not stat.S_ISREG(info.st_mode) or info.st_size > LARGEST:
        return None
    return DirtyFile(
        Fingerprint(None, stat_signature(info)), ABSENT, info.st_ctime_ns, True, info.st_mode, info.st_size
    )


async def ignored_updates(
    root: str,
    known: DirtyFiles,
    paths: Iterable[str],
    qualifies: Callable[[str], bool],
    ignored_folders: Callable[[list[str]], Awaitable[set[str]]],
) -> Updates:
    """Looks at `paths` again. A file must qualify, and lie in none of the `ignored_folders`."""
    found: Updates = {}
    count, is_refused = 0, {"": False}
    async for path in paced(sorted(paths, key=_rank)):
        is_new, folder = path not in known.files, parent_of(path)
        if is_new and count >= MOST:
            continue
        file = _small_file(root, path) if qualifies(path) else None
        if file and is_new:
            if folder not in is_refused:
                is_refused[folder] = bool(await ignored_folders([folder]))
            if is_refused[folder]:
                continue
        found[path] = file
        count += file is not None
    if len(known.files) + count > MOST:
        kept = [path for path, file in (known.files | found).items() if file]
        found |= dict.fromkeys(sorted(kept, key=_rank)[MOST:])
    return {path: file for path, file in found.items() if file != known.files.get(path)}
