"""A folder that someone has asked about: its trees, its configuration, and the state that they add up to."""

import asyncio
import os
from collections.abc import Callable, Iterator
from typing import Any

from ..state import notes
from ..state.base.text import safe_text
from ..state.git.runner import Git, no_answer
from ..state.records import Notes, Summary, Unknown
from .configuration import Configuration
from .layout import Layout, LayoutFinder
from .log import log
from .stamps import StampCache
from .state_file import StateFile
from .tasks import start
from .trees.pool import Pool
from .trees.tree import Tree
from .triggers import Triggers
from .waiting import Limits, wait_for

_ANIMATE_LISTED = 50
_PROBLEMS_LISTED = 10
_PUBLISH_DELAY = 0.02


def with_submodules(trees: list[Tree]) -> Iterator[Tree]:
    for tree in trees:
        yield tree
        if tree.submodules:
            yield from with_submodules(list(tree.submodules.values()))


def _too_slow_problem(tree: Tree, seconds: float) -> str:
    return (
        f"Reading {tree.root} takes more than {seconds:g} s, so turns go on without its notes and reminders: "
        "run `git status` there to see what holds it up."
    )


class Workspace:
    def __init__(self, cwd: str, git: Git, agent_dir: str, trusted: bool, pool: Pool, file: StateFile) -> None:
        self.cwd = cwd
        self.file = file
        self.clients = 0
        self.layout = Layout(cwd)
        self.trees: list[Tree] = []
        self.animate: frozenset[str] = frozenset()
        self.notes = Notes()
        self.problems: list[str] = []
        self.all_confirmed = False
        self.on_vanished: Callable[[], None] = lambda: None
        self._git = git
        self._agent_dir = agent_dir
        self._trusted = trusted
        self._pool = pool
        self._finder = LayoutFinder(cwd, git.environment)
        self._loop = asyncio.get_running_loop()
        self._lock = asyncio.Lock()
        self._syncs_waiting = 0
        # The trees that the last sync could not confirm, and how long it waited.
        self._late: dict[Tree, float] = {}
        # What the user is told of each tree that no sync can wait for.
        self._too_slow: dict[Tree, str] = {}
        self._published_from: object = None
        self._marker_sets: list[frozenset[str]] = []
        self._sorted_animate: list[str] = []
        self._publishing: asyncio.Handle | None = None
        self._find_trees()
        self._configure(None)

    def _find_trees(self) -> None:
        self.layout = layout = self._finder.find()
        roots = [layout.repository] if layout.repository else layout.checkouts
        held, self.trees = self.trees, [self._pool.hold(root, self._git, self._on_refreshed) for root in roots]
        if layout.plain_folder:
            self.trees.append(self._pool.hold(layout.plain_folder, None, self._on_refreshed))
        for tree in set(held).difference(self.trees):
            self._pool.release(tree, self._on_refreshed)

    def _configure(self, previous: Configuration | None) -> None:
        self.configuration = Configuration(self.cwd, self.layout.project, self._agent_dir, self._trusted, previous)
        self._triggers = Triggers(self.configuration.rules)

    def _revise(self, stamps: StampCache) -> None:
        if not (self._finder.still_holds() and all(tree.in_place() for tree in self.trees)):
            self._find_trees()
        if self.configuration.changed(stamps) or self.configuration.folder != self.layout.project:
            self._configure(self.configuration)

    @property
    def project(self) -> Configuration:
        return self.configuration

    async def sync(self, wait: float, patience: float = 0.0, needs_baseline: bool = False) -> list[Tree]:
        """Brings the state up to this moment. Returns the trees that could be confirmed within `wait` seconds.

        A tree that is known to need longer gets `patience`. With `needs_baseline`, so does a first look.
        """
        self._syncs_waiting += 1
        try:
            started, watcher = self._loop.time(), self._pool.watcher
            if watcher and (barrier := watcher.barrier([tree.root for tree in self.trees])):
                await barrier
            stamps: StampCache = {}
            self._revise(stamps)
            trees = self.trees
            behind = {tree: task for tree in trees if tree.poll(stamps) and (task := tree.catch_up())}
            if behind:
                await self._wait_for(trees, behind, Limits(wait, patience, needs_baseline), started)
            else:
                self._late, self._too_slow = {}, {}
            return await self._assemble(trees, self._late)
        finally:
            self._syncs_waiting -= 1

    async def _wait_for(
        self, trees: list[Tree], behind: dict[Tree, asyncio.Task[None]], limits: Limits, started: float
    ) -> None:
        await wait_for(behind, limits, started)
        unfinished = {tree: task for tree, task in behind.items() if not task.done()}
        self._late = {tree: limits.wait for tree in trees if tree.retired or tree in unfinished}
        self._too_slow = {tree: problem for tree, problem in self._too_slow.items() if tree in unfinished}
        for tree, task in unfinished.items():
            task.add_done_callback(lambda _: self._on_refreshed())
            if limits.patience and limits.is_hopeless(tree, self._loop.time()):
                self._too_slow[tree] = _too_slow_problem(tree, limits.longest)

    @staticmethod
    def _confirmed(trees: list[Tree], late: dict[Tree, float]) -> list[Tree]:
        on_time = [tree for tree in trees if tree not in late] if late else trees
        return [tree for tree in with_submodules(on_time) if tree.snapshot and not tree.error]

    def _on_refreshed(self) -> None:
        if self.clients and not self._syncs_waiting:
            start(self._assemble_unasked(revise=False))
        self.publish_soon()

    def publish_soon(self) -> None:
        """Not at once, since a sync often follows a change by an instant."""
        if not self._publishing and self.file.path:
            self._publishing = self._loop.call_later(_PUBLISH_DELAY, lambda: start(self._publish()))

    async def _publish(self) -> None:
        self._publishing = None
        if self.file.path:  # Not closed meanwhile.
            await self._assemble_unasked(revise=True)
            self.file.publish()

    async def _assemble_unasked(self, revise: bool) -> None:
        try:
            if revise:
                self._revise({})
                if not os.path.isdir(self.cwd):
                    self.on_vanished()
                for tree in self.trees:
                    if not tree.version and tree.busy_since is None:
                        tree.pending().everything = True
            self._late = {tree: wait for tree, wait in self._late.items() if tree.busy_since is not None}
            await self._assemble(self.trees, self._late)
        except Exception:
            log.exception("Updating {!r} failed", self.cwd)

    async def _assemble(self, trees: list[Tree], late: dict[Tree, float]) -> list[Tree]:
        """Returns the confirmed trees."""
        confirmed = self._confirmed(trees, late)
        source = (
            self.configuration,
            self.layout,
            late,
            len(self._too_slow),
            [(tree, tree.version) for tree in (*trees, *confirmed)],
        )
        if source == self._published_from:
            return confirmed
        async with self._lock:
            triggers = self._triggers
            await triggers.update(confirmed)
            self._gather_markers(confirmed)
            repos = [self._summary(tree, late.get(tree)) for tree in trees if tree.root != self.layout.plain_folder]
            self.notes, self.problems = self._notes(repos), self._problems()
            self.all_confirmed = set(trees).issubset(confirmed)
            self.file.update(repos, self._state(triggers))
            self._published_from = source
        return confirmed

    @staticmethod
    def _summary(tree: Tree, late_by: float | None) -> Summary | Unknown:
        if late_by is not None and not tree.retired:
            return Unknown(tree.root, str(no_answer(tree.root, late_by)))
        if tree.error or tree.retired or not tree.snapshot or not tree.snapshot.summary:
            return Unknown(tree.root, tree.error or "The repository is being read. Ask again.")
        return tree.snapshot.summary

    def _gather_markers(self, trees: list[Tree]) -> None:
        sets = [tree.markers.files for tree in trees if tree.markers.files]
        if sets != self._marker_sets:
            self._marker_sets = sets
            self.animate = frozenset().union(*sets)
            self._sorted_animate = sorted(self.animate)

    def _notes(self, repos: list[Summary | Unknown]) -> Notes:
        features, git_note = self.configuration.features, None
        if features["git"] and self.layout.checkouts:
            git_note = notes.checkouts_note(repos, self.cwd)
        elif features["git"] and repos and isinstance(repos[0], Summary):
            git_note = notes.repository_note(repos[0], self.cwd)
        return Notes(git_note, notes.animate_note(self._sorted_animate, self.cwd) if features["file_talk"] else None)

    def _problems(self) -> list[str]:
        problems = [*self._too_slow.values(), *filter(None, [self.layout.problem]), *self.configuration.problems]
        if len(problems) > _PROBLEMS_LISTED:
            problems[_PROBLEMS_LISTED:] = ["There are more problems. Run `pi-lookout reminders check`."]
        return [safe_text(problem[:1000]) for problem in problems]

    def _state(self, triggers: Triggers) -> dict[str, Any]:
        configuration = self.configuration
        return {
            "folder": self.cwd,
            "notes": self.notes._asdict(),
            "features_off": [feature for feature, on in configuration.features.items() if not on],
            "rules": {"file": configuration.rules_file, "count": len(configuration.rules_by_id)},
            "triggers": triggers.listed,
            "animate": {"files": self._sorted_animate[:_ANIMATE_LISTED], "count": len(self.animate)},
            "problems": self.problems,
        }

    def detail(self) -> dict[str, Any]:
        """What is too long, or too rarely wanted, for the state file."""
        reasons = {tree.root: tree.why_unwatched for tree in with_submodules(self.trees) if tree.why_unwatched}
        reasons.pop(self.layout.plain_folder or "", None)
        return {"animate": self._sorted_animate, "unwatched": reasons}

    def close(self) -> None:
        for tree in self.trees:
            self._pool.release(tree, self._on_refreshed)
        self.trees = []
        self.file.remove()
        self.file.path = None
