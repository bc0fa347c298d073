"""Pis that are started while the role before them waits for its model.

A Pi's start is all processor time. With several tasks in flight they would otherwise start together, and wait for it.
"""

import contextlib
from typing import NamedTuple

from ...child.pi import Job, start_child
from ...child.process import ChildProcess


class _Understudy(NamedTuple):
    node: str
    step: int
    job: Job
    child: ChildProcess


class Understudies:
    """At most one for each tree, by the folder that it works in. Only that tree's task touches it."""

    def __init__(self) -> None:
        self._waiting: dict[str, _Understudy] = {}

    def step_for(self, cwd: str, node: str) -> int | None:
        """The number that its session file was named after."""
        found = self._waiting.get(cwd)
        return found.step if found and found.node == node else None

    def start(self, node: str, step: int, job: Job) -> None:
        self._dismiss(job.cwd)
        with contextlib.suppress(OSError):  # The step will try again, and report it.
            self._waiting[job.cwd] = _Understudy(node, step, job, start_child(job))

    def take(self, job: Job) -> ChildProcess | None:
        found = self._waiting.get(job.cwd)
        return self._waiting.pop(job.cwd).child if found and found.job == job else None

    def _dismiss(self, cwd: str) -> None:
        if found := self._waiting.pop(cwd, None):
            found.child.close()

    def dismiss_all(self) -> None:
        for cwd in list(self._waiting):
            self._dismiss(cwd)
