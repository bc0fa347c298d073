"""From git's rows, which stand for renames and whole folders too, to the single files that are dirty."""

from collections.abc import Callable
from functools import cache

from ...tasks import paced
from ...watching.folders import parent_of
from ..contents import Look
from ..dirty_files import DirtyFile, Updates
from ..tree import Work
from .index import GITLINK
from .porcelain import ABSENT
from .rows import Rows
from .tracked import Tracked


async def dirty_updates(
    known: dict[str, DirtyFile], rows: Rows, tracked: Tracked, work: Work, look: Callable[[str], Look]
) -> Updates:
    paths = rows.touched | work.files
    if work.folders or work.everything:
        prefixes = ("",) if work.everything else tuple(folder + "/" for folder in work.folders)
        paths.update([path async for path in paced(known, 2000) if path.startswith(prefixes)])

    @cache
    def folder_row(folder: str) -> str:
        return "" if not folder or tracked.has_beneath(folder) else tracked.widen(folder) + "/"

    updates: Updates = {}
    async for path in paced(paths):
        old = known.get(path)
        if path in rows.row_of_untracked and not path.endswith("/"):
            file = _with_history(path, look(path), rows, tracked, old)
            file = file._replace(unstaged=True, untracked_row=folder_row(parent_of(path)) or path)
        elif path in rows.renamed_from or (path in rows.tracked and rows.tracked[path].head_mode != GITLINK):
            file = _with_history(path, look(path), rows, tracked, old)
        else:
            file = None
        if file != old:
            updates[path] = file
    rows.touched = set()
    return updates


def _with_history(path: str, seen: Look, rows: Rows, tracked: Tracked, old: DirtyFile | None) -> DirtyFile:
    """The file on disk, with what HEAD and the index have of it."""
    row, (head_mode, head_blob) = rows.tracked.get(path), rows.in_head(path)
    head_size = tracked.size_on_disk(path, head_blob) if head_blob else -1
    if head_size < 0 and old and old.head_blob == head_blob:
        head_size = old.head_size
    staged = row if row and row.staged_blob not in (ABSENT, head_blob) else None
    return DirtyFile(
        seen.fingerprint,
        head_blob,
        seen.ctime_ns,
        unstaged=bool(row and row.unstaged not in ".U"),
        mode=0 if seen.fingerprint.content == ABSENT else seen.mode,
        size=seen.size,
        head_mode=head_mode,
        head_size=head_size,
        staged_blob=staged.staged_blob if staged else ABSENT,
        staged_mode=staged.staged_mode if staged else 0,
    )
