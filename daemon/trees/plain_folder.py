"""A project without git. With no commit to compare with, every file counts as dirty."""

import os
import time
from collections.abc import Callable

from ...state.base.paths import parent_of
from ...state.git.ignoring import USUAL_SECRETS
from ...state.git.runner import Git
from ..stamps import StampCache, Stamps
from ..tasks import paced
from ..watching.folders import FolderWatch, TooLarge, topmost
from ..watching.watcher import Release, Unwatchable, Watcher
from .contents import Reader
from .dirty_files import DirtyFile, Updates
from .events import Events, Scope
from .folder_rules import FolderRules, global_ignore_file, lines_in
from .git.porcelain import ABSENT
from .ignored_files import ignored_updates
from .markers import marker_folders
from .tree import Snapshot, Tree

MOST_ENTRIES = 5000


class PlainFolder(Tree):
    def __init__(self, root: str, watcher: Watcher | None, on_quiet: Callable[[Tree], None]) -> None:
        super().__init__(root, watcher, on_quiet)
        self._rules = FolderRules(root)
        self._global_file = ""
        self._global_rules: Stamps | None = None
        self._folders = self._folder_watch(None)
        self._uncover: Release | None = None
        # While it is too large to follow: its fullest folders. It is counted again when one of them changes.
        self._crowded: Stamps | None = None

    def _folder_watch(self, watcher: Watcher | None) -> FolderWatch:
        return FolderWatch(watcher, self.root, self, self._rules.ignored_folders, MOST_ENTRIES)

    @property
    def is_too_large(self) -> bool:
        return self._crowded is not None

    def follows(self, path: str) -> bool:
        return path in self.dirty.files

    def poll(self, stamps: StampCache) -> bool:
        if self._crowded and not self._crowded.changed(stamps) and not self.watching.may_retry:
            return False
        if self._global_rules and self._global_rules.changed(stamps):
            self.schedule.when_asked().everything = True
        return super().poll(stamps)

    def _start_watching(self, watcher: Watcher) -> None:
        self._uncover = watcher.cover(self.root, (), self)
        self._folders = self._folder_watch(watcher)
        self.watching.started()

    def _stop_watching(self) -> None:
        self._folders.close()
        self._folders = self._folder_watch(None)
        if self._uncover:
            self._uncover()
        self._uncover, self.watching.is_on = None, False

    async def _refresh(self, events: Events) -> bool:
        started = time.time_ns()
        everything = events.everything or not self.watching.is_on
        everything |= len(events.files) + len(self.dirty.files) > 2 * MOST_ENTRIES
        if everything:
            await self._read_global_rules(started)
        if self._crowded:
            self.watching.retry_now()
        try:
            if self.watching.watcher and self.watching.should_start:
                self._start_watching(self.watching.watcher)
            await self._look_again(events, everything)
        except TooLarge as reason:
            self._give_up_watching(reason)
            self._stop_following(Stamps(reason.fullest_folders, started))
        except Unwatchable as reason:
            self._give_up_watching(reason)
            self._crowded = None
            return await self._refresh(events)
        return everything

    async def _read_global_rules(self, now: int) -> None:
        self._global_file = self._global_file or await global_ignore_file(Git())
        self._global_rules = Stamps([self._global_file], now)
        self._rules.outer_rules = [*lines_in([self._global_file]), *USUAL_SECRETS]

    def _stop_following(self, crowded: Stamps) -> None:
        self._crowded = crowded
        if self.snapshot or not self.version:
            self.snapshot = None
            self.dirty.apply(dict.fromkeys(self.dirty.files))
            self.ignored.apply(dict.fromkeys(self.ignored.files))
            self._new_version()

    async def _look_again(self, events: Events, everything: bool) -> None:
        new_rules = {parent_of(path) for path in events.files if os.path.basename(path) == ".gitignore"}
        tops = [""] if everything else topmost(events.folders | new_rules)
        scope = Scope(events.files, set(tops), "" in tops, marker_folders(events.files))
        if tops:
            self._rules.forget()
        listed = set(events.files)
        for top in tops:
            walk = await self._folders.walk(top, MOST_ENTRIES)
            scope.marker_folders.update(walk.marker_folders)
            listed.update(walk.files or ())
        if not scope.everything and len(listed) + len(self.dirty.files) > 2 * MOST_ENTRIES:
            return await self._look_again(events, everything=True)

        listed = {path for path in listed if self._folders.is_open(parent_of(path))}
        ignored = {path async for path in paced(listed, 50) if self._rules.ignores(path)}
        reader = Reader()
        updates = await self._dirty_updates(listed - ignored, scope, reader)
        doubtful = ignored | self.ignored.within(scope)
        self.ignored.apply(
            await ignored_updates(self.root, self.ignored, doubtful, ignored.__contains__, self._rules.ignored_folders)
        )
        self.dirty.apply(updates, reader.contents)
        new_markers = self.markers.rescan(scope.marker_folders, tops)
        if updates or new_markers or not self.snapshot or self.error:
            self.snapshot, self.error, self._crowded = Snapshot(), None, None
            self._new_version()
        return None

    async def _dirty_updates(self, followed: set[str], scope: Scope, reader: Reader) -> Updates:
        updates: Updates = {}
        async for path in paced(followed | self.dirty.within(scope), 50):
            file, old = None, self.dirty.files.get(path)
            if path in followed:
                unchanged = old.fingerprint if old and path not in scope.files else None
                seen = reader.look(f"{self.root}/{path}", unchanged, self.refreshed_at)
                if seen.fingerprint.content != ABSENT:
                    row = "".join(path.partition("/")[:2])
                    file = DirtyFile(
                        seen.fingerprint, ABSENT, seen.ctime_ns, True, seen.mode, seen.size, untracked_row=row
                    )
            if file != old:
                updates[path] = file
        return updates
