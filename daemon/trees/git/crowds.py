"""Finds the untracked folders with too many files to follow one by one, such as a node_modules that nobody ignored.

Such a folder is a crowd. It is read only as far as it takes to tell, gets no watches, and stands in for its files.
"""

import asyncio
import contextlib
import os
import time
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ....state.base.paths import parent_of
from ....state.markers import MARKER_FOLDER
from ...stamps import Stamps
from ...watching.folders import lineage
from .ignore_check import IgnoreCheck

MOST_FILES = 5000
_SAMPLE = 50
_BATCH = 1000
_DEEPEST = 100
_FOLDERS_BETWEEN_PAUSES = 100
_MOST_WITNESSES = 4


class Crowd(NamedTuple):
    inode: int
    # The way down to a few of its files. While that is unchanged, git has something to report there.
    witnesses: Stamps


@dataclass(slots=True)
class _Tally:
    """A folder's files, apart from those of the crowds in it."""

    # Absolute paths, of which git has not been asked.
    unsorted: list[str] = field(default_factory=list)
    # How many of the others are not ignored, by estimate, and some of those.
    counted: float = 0
    examples: list[str] = field(default_factory=list)

    def add(self, other: "_Tally") -> None:
        self.unsorted += other.unsorted
        self.counted += other.counted
        self.examples += other.examples


class Census:
    """One search. Git would list every file before it gave the first, so the folders are read here."""

    def __init__(self, root: str, ignore: IgnoreCheck, started: int | None = None) -> None:
        """A crowd that has changed since `started` will ask to be looked at again."""
        self.crowds: dict[str, Crowd] = {}
        self.marker_folders: set[str] = set()
        self._root = root
        self._ignore = ignore
        self._started = started or time.time_ns()
        self._ignored: set[str] = set()
        self._folders_read = 0

    async def search(self, folder: str) -> None:
        """Finds the deepest folders that are too large by themselves, so that the files beside them are followed."""
        await self._count(folder, 0)

    def _relative(self, path: str) -> str:
        return path[len(self._root) + 1 :]

    async def _count(self, folder: str, depth: int) -> _Tally:
        tally, path = _Tally(), f"{self._root}/{folder}"
        if depth > _DEEPEST or os.access(f"{path}/.git", os.F_OK):
            return tally
        if os.path.basename(folder) == MARKER_FOLDER:
            self.marker_folders.add(folder)
        self._folders_read += 1
        if self._folders_read % _FOLDERS_BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
        with contextlib.suppress(OSError), os.scandir(path) as entries:
            while batch := list(islice(entries, _BATCH)):
                subfolders = []
                for entry in batch:
                    (subfolders if entry.is_dir(follow_symlinks=False) else tally.unsorted).append(entry.path)
                for subfolder in subfolders:
                    tally.add(await self._count(self._relative(subfolder), depth + 1))
                    if await self._is_decided(folder, tally):
                        return _Tally()
                if await self._is_decided(folder, tally):
                    return _Tally()
        return tally

    async def _is_decided(self, folder: str, tally: _Tally) -> bool:
        """Whether the folder has turned out to be ignored or a crowd."""
        if tally.counted + len(tally.unsorted) > MOST_FILES and tally.unsorted and folder not in self._ignored:
            await self._sort_by_sample(folder, tally)
        if folder in self._ignored:
            return True
        if tally.counted <= MOST_FILES or not tally.examples:
            return False
        self.crowds = {path: crowd for path, crowd in self.crowds.items() if not path.startswith(folder + "/")}
        self.crowds[folder] = Crowd(os.lstat(f"{self._root}/{folder}").st_ino, self._witnesses(folder, tally.examples))
        return True

    async def _sort_by_sample(self, folder: str, tally: _Tally) -> None:
        # The step is odd, so that files that come in pairs are both met.
        sample = list(map(self._relative, tally.unsorted[:: len(tally.unsorted) // _SAMPLE | 1]))
        ignored = await self._ignore.ignored([*lineage(folder), *sample])
        ignored = {folder, *sample} if ignored is None else ignored
        self._ignored.update(ignored.intersection(lineage(folder)))
        wanted = [path for path in sample if path not in ignored]
        tally.counted += len(tally.unsorted) * len(wanted) / len(sample)
        tally.examples += (path for path in wanted if os.path.isfile(f"{self._root}/{path}"))
        tally.unsorted = []
        await asyncio.sleep(0)

    def _witnesses(self, crowd: str, examples: list[str]) -> Stamps:
        """A folder's time changes when an entry comes or goes. Only one way down need stay free of new rules."""
        files = examples[:: len(examples) // _MOST_WITNESSES + 1]
        ways = [[folder for folder in lineage(parent_of(file)) if len(folder) >= len(crowd)] for file in files]
        paths = [*(folder for way in ways for folder in way), *(f"{folder}/.gitignore" for folder in ways[0])]
        return Stamps(filter(os.path.lexists, {f"{self._root}/{path}" for path in paths}), self._started)


def folder_signature(inode: int) -> str:
    return f"folder:{inode}"


def is_crowded(folder: str) -> bool:
    """Whether it holds enough files for a crowd, ignored or not."""
    count, folders = 0, [folder]
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif (count := count + 1) > MOST_FILES:
                    return True
    return False
