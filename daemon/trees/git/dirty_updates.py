"""From git's rows, which stand for renames and whole folders too, to the single files that are dirty."""

from collections.abc import Callable

from ...tasks import paced
from ..contents import Look
from ..dirty_files import DirtyFile
from ..tree import Work
from .index import GITLINK
from .rows import Rows


async def dirty_updates(
    known: dict[str, DirtyFile], rows: Rows, work: Work, look: Callable[[str], Look]
) -> dict[str, DirtyFile | None]:
    """None for a file that is no longer dirty."""
    paths = rows.touched | work.files
    if work.folders or work.everything:
        prefixes = ("",) if work.everything else tuple(folder + "/" for folder in work.folders)
        paths.update([path async for path in paced(known, 2000) if path.startswith(prefixes)])
    updates: dict[str, DirtyFile | None] = {}
    async for path in paced(paths):
        if (file := _dirty_file(path, rows, look)) != known.get(path):
            updates[path] = file
    rows.touched = set()
    return updates


def _dirty_file(path: str, rows: Rows, look: Callable[[str], Look]) -> DirtyFile | None:
    row, renamed = rows.tracked.get(path), rows.renamed_from.get(path)
    untracked = path in rows.row_of_untracked and not path.endswith("/")
    if not (untracked or renamed or (row and row.head_mode != GITLINK)):
        return None
    seen = look(path)
    unstaged = untracked or bool(row and row.unstaged not in ".U")
    return DirtyFile(seen.fingerprint, rows.in_head(path)[1], seen.ctime_ns, unstaged)
