"""A folder that someone has asked about: its trees, brought up to the moment at each sync."""

import asyncio
from collections.abc import Callable, Container
from typing import Any

from ..state.git.runner import Git
from ..state.records import Notes
from .configuration import Configuration
from .layout import Layout
from .log import log
from .place import Place
from .report import Report, Sources
from .stamps import StampCache
from .state_file import StateFile
from .tasks import start
from .trees.git.repository import Repository
from .trees.plain_folder import PlainFolder
from .trees.pool import Pool
from .trees.tree import Tree
from .waiting import Lateness, Limits, wait_for
from .watching.mounts import require_answer
from .watching.watcher import Watcher

_PUBLISH_DELAY = 0.02


def with_inner_trees(trees: list[Tree], leaving_out: Container[Tree] = ()) -> list[Tree]:
    found = []
    for tree in trees:
        if tree not in leaving_out:
            found.append(tree)
            if inner := tree.inner_trees:
                found += with_inner_trees(inner, leaving_out)
    return found


def _needing_own_refresh(trees: list[Tree]) -> list[Tree]:
    found = list(trees)
    for tree in trees:
        found += tree.independent_trees
    return found


class Workspace:
    """All that it says is valid from the end of its first sync."""

    def __init__(self, cwd: str, git: Git, agent_dir: str, trusted: bool, pool: Pool, file: StateFile) -> None:
        self.cwd = cwd
        self.trees: list[Tree] = []
        self.all_confirmed = False
        self.on_vanished: Callable[[], None] = lambda: None
        self._file = file
        self._loop = asyncio.get_running_loop()
        self._pool = pool
        self._place = Place(cwd, git, agent_dir, trusted)
        self._report = Report(cwd, file)
        self._publishing: asyncio.Handle | None = None
        self._clients = 0
        self._syncs_waiting = 0
        self._is_closed = False
        # The trees that the last sync could not confirm.
        self._late: dict[Tree, Lateness] = {}

    @property
    def file(self) -> StateFile:
        """With the state brought up to date, which a turn does not need."""
        return self._report.file

    @property
    def layout(self) -> Layout:
        return self._place.layout

    @property
    def configuration(self) -> Configuration:
        return self._place.configuration

    @property
    def has_vanished(self) -> bool:
        return self._place.has_vanished

    @property
    def notes(self) -> Notes:
        return self._report.notes

    @property
    def problems(self) -> list[str]:
        return self._report.problems

    @property
    def animate(self) -> frozenset[str]:
        return self._report.animate

    @property
    def is_attended(self) -> bool:
        return self._clients > 0

    @property
    def clients(self) -> int:
        return self._clients

    @clients.setter
    def clients(self, count: int) -> None:
        self._clients = count
        if not count:
            for tree in with_inner_trees(self.trees):
                tree.let_go()

    async def sync(
        self, wait: float, patience: float = 0.0, needs_baseline: bool = False, stamps: StampCache | None = None
    ) -> list[Tree]:
        """Brings the state up to this moment. Returns the trees that could be confirmed within `wait` seconds.

        A tree that is known to need longer gets `patience`. With `needs_baseline`, so does a first look.
        The syncs of one request may share their `stamps`.
        """
        self._syncs_waiting += 1
        try:
            started, watcher = self._loop.time(), self._pool.watcher
            if self._place.remote_mount:
                await require_answer(self._place.remote_mount, wait)
            if watcher and (barrier := watcher.barrier([tree.root for tree in self.trees])):
                await barrier
            stamps = {} if stamps is None else stamps
            if not self._holds_the_right_trees(stamps):
                await self._find_trees()
                if watcher and watcher.may_miss_events:
                    await self._hear_of_new_trees(watcher)
            trees = self.trees
            polled = _needing_own_refresh(trees)
            if stale := [tree for tree in polled if tree.poll(stamps)]:
                limits = Limits(started, wait, patience, needs_baseline)
                self._late = await self._catch_up(trees, set(polled), stale, stamps, limits)
            else:
                self._late = {}
            return await self._assemble(trees, self._late)
        finally:
            self._syncs_waiting -= 1

    def unanswered(self, confirmed: Container[Tree]) -> list[Repository]:
        """With the submodules and nested repositories that wait behind them."""
        late = with_inner_trees(self.trees, leaving_out=confirmed)
        return [tree for tree in late if isinstance(tree, Repository) and (tree in self.trees or not tree.error)]

    async def _hear_of_new_trees(self, watcher: Watcher) -> None:
        """Another workspace may be watching them already, and the barrier so far was for our old ones alone."""
        if barrier := watcher.barrier([tree.root for tree in self.trees]):
            await barrier
        if any(tree.retired for tree in self.trees):
            await self._find_trees()

    def _holds_the_right_trees(self, stamps: StampCache) -> bool:
        # A repository that fails may have become a bare one.
        return self._place.is_current(stamps) and all(tree.in_place() and not tree.error for tree in self.trees)

    async def _find_trees(self) -> None:
        await self._place.read_again()
        if self._is_closed:
            return
        layout, git = self.layout, self._place.git
        roots = [layout.repository] if layout.repository else layout.checkouts
        held, self.trees = self.trees, [self._pool.hold(root, git, self) for root in roots]
        if layout.plain_folder:
            self.trees.append(self._pool.hold(layout.plain_folder, None, self))
        for tree in set(held).difference(self.trees):
            self._pool.release(tree, self)

    async def _catch_up(
        self, trees: list[Tree], polled: set[Tree], stale: list[Tree], stamps: StampCache, limits: Limits
    ) -> dict[Tree, Lateness]:
        """Returns the trees that are late. A refresh may find further trees inside, which get a round of their own."""
        late: dict[Tree, Lateness] = {}
        while stale:
            if behind := {tree: task for tree in stale if (task := tree.schedule.catch_up())}:
                late |= await wait_for(behind, limits)
                for tree in late.keys() & behind.keys():
                    behind[tree].add_done_callback(lambda _: self.on_refreshed())
            found = set(_needing_own_refresh(trees)) - polled
            polled |= found
            stale = [tree for tree in found if tree.poll(stamps)]
        return late

    async def _assemble(self, trees: list[Tree], late: dict[Tree, Lateness]) -> list[Tree]:
        """Returns the confirmed trees."""
        confirmed, versions = [], []
        for tree in with_inner_trees(trees, late):
            versions.append(tree.version)
            if tree.snapshot and not (tree.error or tree.retired):
                confirmed.append(tree)
        sources = self._place.layout, self._place.configuration, trees, confirmed, late, versions
        if sources != self._report.sources:
            await self._report.update(Sources(*sources))
            self.all_confirmed = not late and set(trees).issubset(confirmed)
            self.publish_soon()
        return confirmed

    def on_refreshed(self) -> None:
        if self._clients and not self._syncs_waiting:
            start(self._assemble_unasked(revise=False))
        self.publish_soon()

    def publish_soon(self) -> None:
        """Not at once, since a sync often follows a change by an instant."""
        if not self._publishing and self._file.path:
            self._publishing = self._loop.call_later(_PUBLISH_DELAY, lambda: start(self._publish()))

    async def _publish(self) -> None:
        self._publishing = None
        if not self._is_closed:
            await self._assemble_unasked(revise=not self._place.remote_mount)
            self.file.publish()

    async def _assemble_unasked(self, revise: bool) -> None:
        try:
            if revise:
                await self._revise_unasked()
            self._late = {tree: late for tree, late in self._late.items() if tree.schedule.running}
            await self._assemble(self.trees, self._late)
        except Exception:
            log.exception("Updating {!r} failed", self.cwd)

    async def _revise_unasked(self) -> None:
        if not self._holds_the_right_trees({}):
            await self._find_trees()
        if self.has_vanished:
            self.on_vanished()
        for tree in _needing_own_refresh(self.trees):
            if not tree.version and not tree.schedule.running:
                tree.schedule.soon().everything = True

    def detail(self) -> dict[str, Any]:
        """What is too long, or too rarely wanted, for the state file."""
        unwatched, unfollowed = {}, {}
        for tree in with_inner_trees(self.trees):
            if (reason := tree.watching.why_not) and not isinstance(tree, PlainFolder):
                unwatched[tree.root] = reason
            elif reason and isinstance(tree, PlainFolder) and tree.is_too_large:
                unfollowed[tree.root] = reason
        return {
            "animate": self._report.sorted_animate,
            "unwatched": {root: str(reason) for root, reason in unwatched.items()},
            "unfollowed": {root: str(reason) for root, reason in unfollowed.items()},
            "reasons": {
                root: {"cause": why.cause, "remedy": why.remedy} for root, why in (unwatched | unfollowed).items()
            },
        }

    def close(self) -> None:
        self._is_closed = True
        for tree in self.trees:
            self._pool.release(tree, self)
        self.trees = []
        self._file.remove()
        self._file.path = None
