"""How long a sync waits for each tree: longer where that will bring an answer, and not at all where none can come."""

import asyncio
from typing import NamedTuple
from weakref import WeakSet

from .trees.tree import Tree

# A first look is waited for in full only once.
_awaited_in_full: WeakSet[Tree] = WeakSet()


def _busy_for(tree: Tree, now: float) -> float:
    return now - tree.schedule.running.since if tree.schedule.running else 0.0


class Lateness(NamedTuple):
    wait: float
    # If no turn can wait long enough for the tree: the longest that one would. Else 0.
    beyond: float


class Limits(NamedTuple):
    started: float
    wait: float
    patience: float
    needs_baseline: bool

    @property
    def longest(self) -> float:
        return max(self.wait, self.patience)

    def is_hopeless(self, tree: Tree, now: float) -> bool:
        if _busy_for(tree, now) >= self.longest:
            return True
        looks_at_everything = not tree.watching.is_on or tree.schedule.has_everything_to_do
        return looks_at_everything and tree.schedule.pace.full_seconds > self.longest

    def awaits_baseline(self, tree: Tree) -> bool:
        return self.needs_baseline and not tree.version and tree not in _awaited_in_full

    def _calls_for_patience(self, seconds: float) -> bool:
        # Half of the wait, since a refresh may be queued behind another.
        return self.wait / 2 < seconds <= self.longest

    def for_tree(self, tree: Tree, now: float) -> float:
        if self.awaits_baseline(tree):
            return self.longest
        if self.is_hopeless(tree, now):
            return 0
        pace = tree.schedule.pace
        if self._calls_for_patience(pace.full_seconds) or self._calls_for_patience(pace.partial_seconds):
            return self.longest
        # A refresh that has already outlasted a whole wait is not waited for again.
        return self.wait if _busy_for(tree, now) < self.wait else 0

    def lateness(self, tree: Tree, now: float) -> Lateness:
        return Lateness(self.wait, self.longest if self.patience and self.is_hopeless(tree, now) else 0)


async def wait_for(behind: dict[Tree, asyncio.Task[None]], limits: Limits) -> dict[Tree, Lateness]:
    """Returns the trees that are late."""
    loop = asyncio.get_running_loop()
    allowed = {task: limits.for_tree(tree, limits.started) for tree, task in behind.items()}
    baselines = list(filter(limits.awaits_baseline, behind))
    for limit in sorted(set(allowed.values()) - {0}):
        tasks = [task for task in allowed if allowed[task] == limit]
        await asyncio.wait(tasks, timeout=max(limits.started + limit - loop.time(), 0))
    _awaited_in_full.update(baselines)
    return {tree: limits.lateness(tree, loop.time()) for tree, task in behind.items() if not task.done()}
