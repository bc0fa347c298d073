"""A project without git. With no commit to compare with, every file counts as dirty."""

import contextlib
import os
from typing import Any

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ..stamps import StampCache
from ..tasks import paced
from ..watching.folders import FolderWatch, TooLarge, parent_of, topmost
from ..watching.watcher import Release, Unwatchable, Watcher
from .contents import Reader
from .dirty_files import DirtyFile
from .git.porcelain import ABSENT
from .ignored_files import ignored_updates
from .markers import marker_folders
from .tree import Snapshot, Tree, Work

MOST_ENTRIES = 5000
_NEVER_WORK = ["node_modules/", "__pycache__/", ".venv/", "venv/", ".cache/", ".*_cache/", ".jj/", ".hg/", ".svn/"]


class PlainFolder(Tree):
    def __init__(self, root: str, watcher: Watcher | None) -> None:
        super().__init__(root, watcher)
        self._folders = FolderWatch(None, root, self, self._ignored_folders, MOST_ENTRIES)
        self._uncover: Release | None = None
        self._ignore_files: dict[str, Any] = {}
        self._too_large = False

    def follows(self, path: str) -> bool:
        return path in self.dirty.files

    def poll(self, stamps: StampCache) -> bool:
        return not self._too_large and super().poll(stamps)

    def _is_ignored(self, path: str) -> bool:
        """By the nearest .gitignore that speaks of it. A folder ends in a slash."""
        folder = path.rstrip("/")
        while folder:
            folder = parent_of(folder)
            if spec := self._ignore_file(folder):
                verdict = spec.check_file(path[len(folder) + 1 if folder else 0 :]).include
                if verdict is not None:
                    return verdict
        return False

    def _ignore_file(self, folder: str) -> Any:
        if folder not in self._ignore_files:
            from pathspec import GitIgnoreSpec

            self._ignore_files[folder] = None
            with contextlib.suppress(LookoutError, ValueError):
                text = os.fsdecode(read_user_file(os.path.join(self.root, folder, ".gitignore")) or b"")
                lines = ([] if folder else _NEVER_WORK) + text.removeprefix("\ufeff").splitlines()
                self._ignore_files[folder] = GitIgnoreSpec.from_lines(lines)
        return self._ignore_files[folder]

    async def _ignored_folders(self, folders: list[str]) -> set[str]:
        return {folder async for folder in paced(folders) if self._is_ignored(folder + "/")}

    def _stop_watching(self) -> None:
        self._folders.close()
        self._folders = FolderWatch(None, self.root, self, self._ignored_folders, MOST_ENTRIES)
        if self._uncover:
            self._uncover()
        self._uncover, self._watching = None, False

    async def _refresh(self, work: Work) -> None:
        try:
            if self._watcher and self._should_start_watching():
                self._uncover = self._watcher.cover(self.root, (), self)
                self._folders = FolderWatch(self._watcher, self.root, self, self._ignored_folders, MOST_ENTRIES)
                self._watching, self.why_unwatched, work.everything = True, None, True
            await self._look_again(work)
        except TooLarge as reason:
            self._give_up_watching(reason)
            self._too_large, self.snapshot = True, None
            self.dirty.apply(dict.fromkeys(self.dirty.files))
            self.ignored.apply(dict.fromkeys(self.ignored.files))
            self._new_version()
        except Unwatchable as reason:
            self._give_up_watching(reason)
            work.everything = True
            await self._refresh(work)

    async def _look_again(self, work: Work) -> None:
        known = self.dirty.files
        work.folders.update(parent_of(path) for path in work.files if os.path.basename(path) == ".gitignore")
        tops = [""] if work.everything else topmost(work.folders)
        if tops:
            self._ignore_files.clear()
        found, present = marker_folders(work.files), set(work.files)
        for top in tops:
            walk = await self._folders.walk(top, MOST_ENTRIES)
            found.update(walk.marker_folders)
            present.update(walk.files or ())
        if len(present | known.keys()) > 2 * MOST_ENTRIES:
            raise TooLarge(f"It is not a repository and has more than {MOST_ENTRIES} entries.")
        prefixes = tuple(top and top + "/" for top in tops)
        reader, updates, ignored = Reader(), {}, set()
        async for path in paced(present | {path for path in known if prefixes and path.startswith(prefixes)}, 50):
            file, old = None, known.get(path)
            is_followed = path in present and self._folders.is_open(parent_of(path))
            if is_followed and self._is_ignored(path):
                ignored.add(path)
            elif is_followed:
                unchanged = old.fingerprint if old and path not in work.files else None
                seen = reader.look(f"{self.root}/{path}", unchanged, self._refreshed_at)
                if seen.fingerprint.content != ABSENT:
                    row = "".join(path.partition("/")[:2])
                    file = DirtyFile(
                        seen.fingerprint, ABSENT, seen.ctime_ns, True, seen.mode, seen.size, untracked_row=row
                    )
            if file != old:
                updates[path] = file
        doubtful = {path for path in self.ignored.files if path in work.files or path.startswith(prefixes)}
        self.ignored.apply(
            await ignored_updates(
                self.root, self.ignored, ignored | doubtful, ignored.__contains__, self._ignored_folders
            )
        )
        markers = self.markers.files
        self.dirty.apply(updates)
        self.markers.rescan(found, tops)
        if updates or not self.snapshot or self.error or markers is not self.markers.files:
            self.snapshot, self.error = Snapshot(), None
            self._new_version()
