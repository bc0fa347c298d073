"""From git's rows, which stand for renames and whole folders too, to the single files that are dirty."""

import stat

from ....state.base.paths import parent_of
from ...tasks import paced
from ..contents import FileStat, Fingerprint, Looks
from ..dirty_files import DirtyFile, DirtyFiles, Updates
from ..events import Scope
from .crowds import Crowd, folder_signature
from .index import GITLINK
from .porcelain import ABSENT
from .rows import Rows
from .tracked import Tracked


async def dirty_updates(known: DirtyFiles, rows: Rows, tracked: Tracked, scope: Scope, looks: Looks) -> Updates:
    paths = rows.touched | scope.files
    if prefixes := scope.prefixes:
        paths.update([path async for path in paced([*known.files, *tracked.hidden], 2000) if path.startswith(prefixes)])
    updates: Updates = {}
    folder_rows = {"": ""}
    async for path in paced(paths):
        old, file = known.files.get(path), None
        if path in rows.row_of_untracked and not path.endswith("/"):
            if (folder := parent_of(path)) not in folder_rows:
                folder_rows[folder] = "" if tracked.has_beneath(folder) else tracked.widen(folder) + "/"
            file = _dirty_file(path, looks.at(path), rows, tracked, old, untracked_row=folder_rows[folder] or path)
        elif path in rows.crowds:
            file = _crowd_as_file(rows.crowds[path], rows.row_of_untracked[path])
        elif _has_row(path, rows) or _differs_unreported(path, tracked, looks):
            file = _dirty_file(path, looks.at(path), rows, tracked, old)
        if file != old:
            updates[path] = file
    rows.touched = set()
    return updates


def _crowd_as_file(crowd: Crowd, row: str) -> DirtyFile:
    """It is never read, and is the same for as long as it is the same folder. Its size says that it is not empty."""
    fingerprint = Fingerprint(None, folder_signature(crowd.inode))
    return DirtyFile(fingerprint, ABSENT, 0, True, stat.S_IFDIR, 1, untracked_row=row)


def _has_row(path: str, rows: Rows) -> bool:
    return path in rows.renamed_from or (path in rows.tracked and rows.tracked[path].head_mode != GITLINK)


def _differs_unreported(path: str, tracked: Tracked, looks: Looks) -> bool:
    """Git has been told not to look at it. A file that is converted, or too large to read, counts as differing."""
    return path in tracked.hidden and looks.at(path).fingerprint.content != tracked.hidden[path].blob


def _dirty_file(
    path: str, seen: FileStat, rows: Rows, tracked: Tracked, old: DirtyFile | None, untracked_row: str = ""
) -> DirtyFile:
    """The file on disk, with what HEAD and the index have of it."""
    row, hidden = rows.tracked.get(path), tracked.hidden.get(path)
    head_mode, head_blob = rows.in_head(path, hidden)
    head_size = tracked.size_on_disk(path, head_blob) if head_blob else -1
    if head_size < 0 and old and old.head_blob == head_blob:
        head_size = old.head_size
    if hidden:
        unstaged = seen.fingerprint.content != hidden.blob
    else:
        unstaged = bool(untracked_row or (row and row.unstaged not in ".U"))
    staged = row if row and row.staged_blob not in (ABSENT, head_blob) else None
    return DirtyFile(
        seen.fingerprint,
        head_blob,
        seen.ctime_ns,
        unstaged,
        mode=0 if seen.fingerprint.content == ABSENT else seen.mode,
        size=seen.size,
        head_mode=head_mode,
        head_size=head_size,
        staged_blob=staged.staged_blob if staged else ABSENT,
        staged_mode=staged.staged_mode if staged else 0,
        untracked_row=untracked_row,
    )
