"""One cast's parts, as its steps share them. Each task in flight has a thread."""

import contextlib
import threading
from collections.abc import Iterator
from functools import cached_property

from ....state.base.interrupts import uninterrupted
from ...child.pi import Parent
from ..audience import Audience
from ..board import Board, BoardRow
from ..isolation.grove import Grove
from ..loadout.graph import duty_of, reachable
from ..loadout.schema import Loadout
from .artifacts import Artifacts
from .budget import Treasurer
from .crew import Crew
from .places import UsersTree, Workplace
from .records import Task, file_name
from .understudies import Understudies


class Cast:
    def __init__(
        self, loadout: Loadout, home: UsersTree, artifacts: Artifacts, parent: Parent, audience: Audience
    ) -> None:
        self.loadout, self.home, self.artifacts, self.parent, self.audience = loadout, home, artifacts, parent, audience
        self.site, self.state, self.checkpointer = home.site, home.state, home.checkpointer
        self.crew, self.understudies = Crew(), Understudies()
        self.treasurer = Treasurer(loadout.budget, self.state, artifacts, audience, self.crew)
        self.suffixes = _file_suffixes(loadout)
        # What each task in flight is doing, by its folder.
        self._activities: dict[str, str] = {}
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def exclusively(self) -> Iterator[None]:
        """No signal and no other task comes between these changes."""
        with uninterrupted(), self._lock:
            yield

    def save(self) -> None:
        with self.exclusively():
            self.artifacts.save(self.state)

    @property
    def width(self) -> int:
        """How many tasks may be in flight."""
        return (self.loadout.parallel or 1) if self.state.is_isolated else 1

    @cached_property
    def grove(self) -> Grove:
        return Grove(self)

    def next_step(self) -> int:
        with self.exclusively():
            self.state.step += 1
            return self.state.step

    def duty(self, node: str) -> str | None:
        return duty_of(node, self.loadout.pipeline.nodes[node])

    @contextlib.contextmanager
    def place_for(self, task: Task) -> Iterator[Workplace]:
        if self.state.is_isolated:
            with self.grove.tree_for(task) as tree:
                yield tree
        else:
            yield self.home

    def show_activity(self, task: Task, activity: str) -> None:
        self._activities[task.folder] = activity
        self.show_progress()

    def show_progress(self) -> None:
        state = self.state
        with self._lock:
            rows = [self._row(task, task.status == "started") for task in state.tasks if task.status != "replanned"]
            if not state.is_in_tasks:
                rows.append(self._row(state.whole, True))
            self.audience.progress(Board(state.tasks_done, self.treasurer.standing, rows))

    def _row(self, task: Task, is_in_flight: bool) -> BoardRow:
        if not is_in_flight:
            return BoardRow(task.title, task.status)
        activity = self._activities.get(task.folder, "")
        return BoardRow(task.title, task.node, True, task.attempt, activity, task.rejection or task.conflict)

    def remark(self, text: str) -> None:
        """For the summary."""
        self.state.remarks.append(text)
        self.artifacts.log("remark", text=text)


def _file_suffixes(loadout: Loadout) -> dict[str, str]:
    """The first node of each duty has plain file names, such as build-1.md; the others add their own name."""
    suffixes: dict[str, str] = {}
    duties = set()
    for name, node in reachable(loadout).items():
        duty = duty_of(name, node)
        taken = (suffix[1:] for suffix in suffixes.values())
        suffixes[name] = f"-{file_name(name, taken)}" if duty is None or duty in duties else ""
        duties.add(duty)
    return suffixes
