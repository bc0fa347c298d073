"""How long a sync waits for each tree: longer where that will bring an answer, and not at all where none can come."""

import asyncio
from typing import NamedTuple

from .trees.tree import Tree


class Limits(NamedTuple):
    wait: float
    patience: float
    needs_baseline: bool

    @property
    def longest(self) -> float:
        return max(self.wait, self.patience)

    def is_hopeless(self, tree: Tree, now: float) -> bool:
        overdue = tree.busy_since is not None and now - tree.busy_since >= self.longest
        return overdue or (tree.looks_at_everything and tree.expected_seconds > self.longest)

    def awaits_baseline(self, tree: Tree) -> bool:
        return self.needs_baseline and not tree.version and not tree.baseline_was_awaited

    def for_tree(self, tree: Tree, now: float) -> float:
        if self.awaits_baseline(tree):
            return self.longest
        if self.is_hopeless(tree, now):
            return 0
        # Twice, since a refresh may have to wait for the one before it.
        limit = self.longest if self.wait < 2 * tree.expected_seconds <= 2 * self.longest else self.wait
        # A refresh that has already outlasted a whole wait is not waited for again.
        return limit if tree.busy_since is None or now - tree.busy_since < limit else 0


async def wait_for(behind: dict[Tree, asyncio.Task[None]], limits: Limits, started: float) -> None:
    loop = asyncio.get_running_loop()
    allowed = {task: limits.for_tree(tree, started) for tree, task in behind.items()}
    baselines = list(filter(limits.awaits_baseline, behind))
    for limit in sorted(set(allowed.values()) - {0}):
        tasks = [task for task in allowed if allowed[task] == limit]
        await asyncio.wait(tasks, timeout=max(started + limit - loop.time(), 0))
    for tree in baselines:
        tree.baseline_was_awaited = True
