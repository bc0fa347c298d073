"""Finds the untracked folders that are too large to copy, among those whose files a tree lists."""

from collections import Counter
from collections.abc import Mapping

from ...state.base.paths import parent_of
from ..trees.dirty_files import DirtyFile
from ..trees.git.crowds import MOST_FILES
from ..watching.folders import lineage

MOST_BYTES = 250 << 20


def huge_folders(files: Mapping[str, DirtyFile]) -> set[str]:
    """The deepest that are too large by themselves, so that the files beside them are still kept."""
    counts: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    tops = set()
    for path, file in files.items():
        if file.untracked_row.endswith("/"):
            folder = parent_of(path)
            counts[folder] += 1
            sizes[folder] += min(file.size, MOST_BYTES // 10)
            tops.add(file.untracked_row[:-1])
    huge = set()
    folders = {above for folder in counts for above in lineage(folder)}
    for folder in sorted(folders, key=len, reverse=True):
        if counts[folder] > MOST_FILES or sizes[folder] > MOST_BYTES:
            huge.add(folder)
        elif folder not in tops:
            counts[parent_of(folder)] += counts[folder]
            sizes[parent_of(folder)] += sizes[folder]
    return huge
