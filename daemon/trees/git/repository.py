"""One git repository's summary, kept equal to `git status` by the cheapest step that is certain to be right."""

import contextlib
import heapq
import os
from collections.abc import Callable
from dataclasses import replace

from ....state.git.runner import Git, GitError
from ...git_process import run_git
from ...stamps import StampCache
from ...watching.watcher import Unwatchable, Watcher
from ..contents import Looks
from ..dirty_files import Updates
from ..events import Events, Scope
from ..ignored_files import ignored_updates
from ..markers import marker_folders
from ..tree import Tree
from .answers import Answers
from .commits import Commits
from .config import Config, read_config
from .dirty_updates import dirty_updates
from .follower import Follower
from .ignore_check import IgnoreCheck
from .inner_trees import HeldTrees, Repositories, Submodules
from .listing import ListedIndex
from .porcelain import literal
from .snapshots import Snapshots
from .verification import verify

_MOST_NESTED = 20


def is_too_wide(folder: str, home: str) -> bool:
    """Home, or a folder above it. These are never walked."""
    return folder == "/" or f"{os.path.realpath(home)}/".startswith(folder + "/")


class Repository(Tree):
    commits: Commits  # From the first refresh on.

    def __init__(
        self, root: str, git: Git, watcher: Watcher | None, on_quiet: Callable[[Tree], None], pool: Repositories
    ) -> None:
        self._too_wide = is_too_wide(root, git.environment.get("HOME", "/"))
        super().__init__(root, None if self._too_wide else watcher, on_quiet)
        if self._too_wide:
            self.watching.why_not = Unwatchable("A home folder is too large to watch.")
        self.git = git
        self.config: Config | None = None
        self._listing = ListedIndex(git, root)
        self._answers = Answers(git, root, self._too_wide, self._listing)
        self._snapshots = Snapshots(git, root)
        self._follower: Follower | None = None
        self._submodules = Submodules(self, git.for_submodules(), pool)
        self._nested = HeldTrees(self, git.for_strangers(), pool)

    def answers_for(self, git: Git) -> bool:
        """Whether a git of our identity, perhaps with another PATH, would run the same filters."""
        if git.search_path == self.git.search_path:
            return True
        return self.config is not None and all(
            git.find(word) == self.git.find(word) for word in self.config.filter_words
        )

    def follows(self, path: str) -> bool:
        return path in self.dirty.files or bool(self._follower and self._follower.index.entry(path))

    async def is_tracked(self, path: str) -> bool:
        if self._follower and not self.schedule.running and not self._follower.index.in_sparse_folder(path):
            return self._follower.index.entry(path) is not None
        try:
            listed = await run_git(self.git, self.root, "ls-files", "-z", *literal([path]))
        except GitError:
            return False
        return os.fsencode(path) in listed.split(b"\0")

    @property
    def can_be_walked(self) -> bool:
        return not (self._too_wide or self.retired)

    @property
    def has_crowds(self) -> bool:
        return bool(self._answers.rows.crowds)

    @property
    def inner_trees(self) -> list[Tree]:
        return [*self._submodules.trees.values(), *self._nested.trees.values()]

    @property
    def independent_trees(self) -> list[Tree]:
        if not (self._submodules.trees or self._nested.trees):
            return []
        trees = list(self._nested.trees.values()) if self._follower else self.inner_trees
        return trees + [tree for inner in self.inner_trees for tree in inner.independent_trees]

    @property
    def state_for_superproject(self) -> object:
        rows = self._answers.rows
        return self._answers.count, bool(rows.tracked), bool(rows.untracked_count), str(self.error), self.retired

    @property
    def status_seconds(self) -> float:
        return self._answers.full_status_seconds

    def let_go(self) -> None:
        if self._follower and not self.schedule.running and not self.is_attended:
            self._follower.let_go()

    def poll(self, stamps: StampCache) -> bool:
        if self.config and (self.config.unwatched_files if self._follower else self.config.files).changed(stamps):
            self.schedule.when_asked().config = True
        if self._follower:
            self._follower.poll(stamps)
        if self._nested.trees and not self._nested.are_in_place():
            self.schedule.when_asked()
        return super().poll(stamps)

    async def _refresh(self, events: Events) -> bool:
        if self._config_may_have_changed(events):
            events = await self._reload_config(events)
        assert self.config
        looks = Looks(self.root, self.hash_name, self.dirty.fingerprint_of, self.refreshed_at, events.files)
        scope = await self._follow(self.config, events, looks) or await self._survey(self.config, events)
        await self._conclude(self.config, events, scope, looks)
        if self.watching.should_start:
            self.schedule.soon().everything = True
        elif self._follower and self._submodules.trees and self._submodules.changed():
            self.schedule.soon()  # One that was refreshed meanwhile has not told us so.
        return scope.everything

    def _config_may_have_changed(self, events: Events) -> bool:
        if events.config or self.error or not self.config:
            return True
        return self.config.follows_branch and (bool(events.refs) or events.everything)

    async def _reload_config(self, events: Events) -> Events:
        """Returns the events, with what follows from the new configuration."""
        old = self.config
        self.config = await read_config(self.git, self.root, old.dirs if old and not self.error else None)
        self.hash_name = self.config.hash_name
        self.commits = Commits(self.git, self.root, self.config)
        if old and old.signature == self.config.signature:
            return replace(events, config=True)
        self.watching.retry_now()  # The change may be the remedy.
        return replace(events, config=True, folders=events.folders | {""})

    async def _follow(self, config: Config, events: Events, looks: Looks) -> Scope | None:
        """None if events cannot be relied on."""
        # The first answer comes from a plain status, so that nobody waits for the watches.
        is_first = self.snapshot is None or self.error is not None
        try:
            if not is_first and self.watching.should_start:
                self._follower = Follower(self, self.git, config, self._answers, self._listing, self._submodules)
                self._follower.start()
                self.watching.started()
                events = replace(events, index=True, folders={""})
            return await self._follower.follow(config, self.commits, events, looks) if self._follower else None
        except Unwatchable as reason:
            self._give_up_watching(reason)
            return None

    async def _survey(self, config: Config, events: Events) -> Scope:
        """A look at everything, with no help from events."""
        status = await self._answers.update(config, None, True, self._listing)
        if not self._too_wide:
            present = (folder for folder in self._listing.gitlinks if os.path.exists(f"{self.root}/{folder}/.git"))
            self._submodules.keep(set(present))
        found = marker_folders(self._answers.rows.row_of_untracked) | status.marker_folders
        return Scope(events.files, {""}, True, found | self._listing.marker_folders)

    async def _conclude(self, config: Config, events: Events, scope: Scope, looks: Looks) -> None:
        rows, tracked = self._answers.rows, self._follower.index if self._follower else self._listing
        snapshot = await self._snapshots.take(self._answers, config, self.commits, events, scope)
        updates = await dirty_updates(self.dirty, rows, tracked, scope, looks)
        ignored = await self._ignored_updates() if rows.touched_ignored else {}

        self.dirty.apply(updates, looks.contents)
        self.ignored.apply(ignored)
        new_markers = self.markers.rescan(scope.marker_folders, scope.folders)
        if (rows.nested or self._nested.trees) and not self._too_wide:
            self._nested.keep(set(heapq.nsmallest(_MOST_NESTED, rows.nested)))
        if updates or new_markers or snapshot != self.snapshot or self.error:
            self.snapshot, self.error = snapshot, None
            self._new_version()

    async def _ignored_updates(self) -> Updates:
        rows = self._answers.rows
        qualifies = rows.ignored.__contains__
        paths, rows.touched_ignored = rows.touched_ignored, set()
        if self._follower:
            return await ignored_updates(self.root, self.ignored, paths, qualifies, self._follower.ignore.among)
        with contextlib.closing(IgnoreCheck(self.git, self.root)) as check:
            return await ignored_updates(self.root, self.ignored, paths, qualifies, check.among)

    def _stop_watching(self) -> None:
        if self._follower:
            self._follower.close()
        self._follower, self.watching.is_on = None, False

    def _fail(self, error: Exception) -> None:
        super()._fail(error)
        self._shut_down()

    def _shut_down(self) -> None:
        super()._shut_down()
        self._submodules.keep(set())
        self._nested.keep(set())

    async def verify(self) -> None:
        if self._follower and self.config:
            await verify(self, self.git, self.config, self._answers)
