"""Watches the folders of a working tree, leaving out those that cannot matter."""

import asyncio
import contextlib
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from ...state.base.paths import parent_of
from ...state.markers import MARKER_FOLDER
from ..tasks import paced
from .watcher import Release, Sink, Unwatchable, Watcher

_FULLEST_NAMED = 20


def lineage(path: str) -> Iterable[str]:
    """A path and the folders above it, without the root."""
    while path:
        yield path
        path = parent_of(path)


def topmost(paths: set[str]) -> list[str]:
    if "" in paths:
        return [""]
    return sorted(path for path in paths if paths.isdisjoint(lineage(parent_of(path))))


class TooLarge(Unwatchable):
    def __init__(self, most_entries: int, fullest_folders: list[str]) -> None:
        cause = f"It is not a repository and has more than {most_entries} entries."
        super().__init__(cause, "Run `git init` there, or name its large folders in a .gitignore.")
        self.fullest_folders = fullest_folders


@dataclass(slots=True)
class _Folder:
    releases: list[Release] = field(default_factory=list)
    children: set[str] = field(default_factory=set)


@dataclass
class Walk:
    """What a walk found. `files` is None when there were more than it was asked to list."""

    files: list[str] | None = field(default_factory=list)
    marker_folders: list[str] = field(default_factory=list)
    nested: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    # The number of entries in each folder, and in all.
    sizes: Counter[str] = field(default_factory=Counter)
    entries: int = 0


class FolderWatch:
    def __init__(
        self,
        watcher: Watcher | None,
        root: str,
        sink: Sink,
        ignored: Callable[[list[str]], Awaitable[set[str]]],
        most_entries: int | None = None,
    ) -> None:
        self._watcher = watcher
        self._root = root
        self._sink = sink
        self._ignored = ignored
        self._most_entries = most_entries
        self._folders: dict[str, _Folder] = {}
        self.pruned: set[str] = set()
        # Folders that hold a .git. They are watched for its removal, and not entered.
        self.nested: set[str] = set()
        # Folders that hold a .git and were entered all the same.
        self.entered: set[str] = set()

    def __contains__(self, folder: str) -> bool:
        return folder in self._folders

    def is_open(self, folder: str) -> bool:
        """Whether the entries of this folder are followed."""
        return folder in self._folders and folder not in self.pruned and folder not in self.nested

    async def walk(self, top: str, most_files: int, enter: bool = False) -> Walk:
        """Makes the watches at and below `top` match the disk. With `enter`, a .git in `top` does not stop it."""
        found = Walk()
        if top and not self.is_open(parent_of(top)):
            return found
        # Released last, so that the kernel keeps the watches that are still needed.
        outdated = self._detach(top)
        try:
            level = [top]
            while level:
                ignored = await self._ignored([folder for folder in level if folder])
                current, level = level, []
                async for folder in paced(current, 20):
                    prune = folder in ignored and os.path.basename(folder) != MARKER_FOLDER
                    folders, files = await self._add(folder, prune, not folder or (enter and folder == top), found)
                    level += folders
                    self._count(found, folder, len(folders) + len(files))
                    if found.files is None or len(found.files) + len(files) > most_files:
                        found.files = None
                    else:
                        found.files += (f"{folder}/{name}" if folder else name for name in files)
        finally:
            for release in outdated:
                release()
        return found

    def _count(self, found: Walk, folder: str, entries: int) -> None:
        found.entries += entries
        if self._most_entries:
            found.sizes[folder] = entries
            if found.entries > self._most_entries:
                fullest = [os.path.join(self._root, name) for name, _ in found.sizes.most_common(_FULLEST_NAMED)]
                raise TooLarge(self._most_entries, [self._root, f"{self._root}/.gitignore", *fullest])

    async def _add(self, folder: str, prune: bool, enter: bool, found: Walk) -> tuple[list[str], list[str]]:
        """Returns the paths of the subfolders to walk, and the names of the files."""
        path = os.path.join(self._root, folder) if folder else self._root
        prefix = folder and folder + "/"
        if prune and not os.path.isdir(path):
            return [], []
        record = _Folder()
        try:
            if not prune:
                self._watch(record, path, prefix)
        except OSError:
            return [], []
        self._folders[folder] = record
        if folder:
            self._folders[parent_of(folder)].children.add(folder)
        if prune:
            self.pruned.add(folder)
            return [], []
        folders, files = await _list(path, prefix, found.links)
        if not enter and (".git" in folders or ".git" in files):
            self.nested.add(folder)
            found.nested.append(folder)
            folders = files = []
        elif folder and enter:
            self.entered.add(folder)
        if folder and os.path.isdir(f"{path}/.git"):
            # It becomes a repository only when its HEAD is written.
            with contextlib.suppress(OSError):
                self._watch(record, f"{path}/.git", f"{prefix}.git/")
        if os.path.basename(folder) == MARKER_FOLDER:
            found.marker_folders.append(folder)
        return [prefix + name for name in folders if name != ".git"], [name for name in files if name != ".git"]

    def _watch(self, record: _Folder, path: str, prefix: str) -> None:
        if self._watcher:
            record.releases.append(self._watcher.watch(path, self._sink, prefix))

    def _detach(self, top: str) -> list[Release]:
        if top and top in self._folders:
            self._folders[parent_of(top)].children.discard(top)
        releases, folders = [], [top]
        while folders:
            folder = folders.pop()
            self.pruned.discard(folder)
            self.nested.discard(folder)
            self.entered.discard(folder)
            if record := self._folders.pop(folder, None):
                releases += record.releases
                folders += record.children
        return releases

    def close(self) -> None:
        for release in self._detach(""):
            release()


async def _list(path: str, prefix: str, links: list[str]) -> tuple[list[str], list[str]]:
    folders: list[str] = []
    files: list[str] = []
    with contextlib.suppress(OSError), os.scandir(path) as entries:
        for count, entry in enumerate(entries, 1):
            (folders if entry.is_dir(follow_symlinks=False) else files).append(entry.name)
            if entry.is_symlink():
                links.append(prefix + entry.name)
            if count % 500 == 0:
                await asyncio.sleep(0)
    return folders, files
