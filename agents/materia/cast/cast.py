"""One cast's parts, as its steps share them."""

import contextlib
import os
from collections.abc import Iterator

from ....state.base.errors import LookoutError
from ....state.base.text import capped_list, safe_line
from ...child.interrupts import uninterrupted
from ...child.pi import Parent
from ..audience import Audience
from ..board import Board, Row
from ..loadout.graph import duty_of, reachable
from ..loadout.schema import Loadout
from ..presence import last_pulse
from ..site import Site
from .artifacts import Artifacts
from .briefs import LONGEST_DIFF
from .budget import Treasurer
from .ownership import Registrar
from .records import CastState, Reach, Status, Task, file_name
from .snapshots import Snapshots, TreeVersion
from .vcs import Checkpointer


class Stop(LookoutError):
    """The cast cannot go on from this step. It can be resumed."""

    def __init__(self, problem: str, status: Status = "failed") -> None:
        super().__init__(problem)
        self.status: Status = status


class Cast:
    def __init__(
        self,
        loadout: Loadout,
        site: Site,
        artifacts: Artifacts,
        state: CastState,
        snapshots: Snapshots,
        checkpointer: Checkpointer | None,
        parent: Parent,
        audience: Audience,
    ) -> None:
        self.loadout, self.site, self.artifacts, self.state = loadout, site, artifacts, state
        self.snapshots, self.checkpointer, self.parent, self.audience = snapshots, checkpointer, parent, audience
        self.treasurer = Treasurer(loadout.budget, state, artifacts, audience)
        self.registrar = Registrar(state.ownership, site.root, snapshots, checkpointer)
        self._suffixes = _file_suffixes(loadout)
        # What each task in flight is doing, by its folder.
        self._activities: dict[str, str] = {}
        snapshots.private = state.ownership.ignored_at_start

    @property
    def session_file(self) -> str:
        return self.artifacts.path(f"sessions/{self.state.step}.jsonl")

    def task_file(self, kind: str, extension: str) -> str:
        task = self.state.task
        return f"tasks/{task.folder}/{kind}-{task.attempt}{self._suffixes[self.state.node]}.{extension}"

    def show_activity(self, task: Task, activity: str) -> None:
        self._activities[task.folder] = activity
        self.show_progress()

    def show_progress(self) -> None:
        state = self.state
        tasks = [*state.plan, state.whole] if state.task is state.whole else state.plan
        self.audience.progress(Board(state.tasks_done, self.treasurer.standing, list(map(self._row, tasks))))

    def _row(self, task: Task) -> Row:
        if task is not self.state.task:
            return Row(task.title, task.status)
        activity = self._activities.get(task.folder, "")
        return Row(task.title, self.state.node, True, task.attempt, activity, task.rejection or "")

    def remark(self, text: str) -> None:
        """For the summary."""
        self.state.remarks.append(text)
        self.artifacts.log("remark", text=text)

    def begin_writing(self, reach: Reach) -> None:
        """Before anything that may change the working tree. Sibling tool calls share one span, with the wider reach."""
        ownership, task = self.state.ownership, self.state.task
        if ownership.writing in (reach, "any"):
            return
        with uninterrupted():
            if not ownership.writing:
                self.registrar.look()
            task.base = task.base or ownership.latest
            ownership.writing = reach
            self.artifacts.save(self.state)

    def end_writing(self) -> None:
        if not self.state.ownership.writing:
            return
        with uninterrupted():
            if not self.artifacts.has_state:
                raise Stop(f"{self.artifacts.folder} was deleted while {self.state.node} ran. Start a new cast.")
            self.registrar.sort_changes()
            self.artifacts.save(self.state)

    @contextlib.contextmanager
    def writing(self, reach: Reach) -> Iterator[None]:
        self.begin_writing(reach)
        try:
            yield
        finally:
            self.end_writing()

    def catch_up(self) -> None:
        """Sorts what has changed since the cast stopped."""
        if self.state.ownership.writing:
            files = filter(os.path.exists, (self.session_file, self.artifacts.path("events.jsonl")))
            killed_at = max([last_pulse(self.artifacts.folder), *map(os.path.getmtime, files)])
            self.registrar.sort_changes(killed_at)
        self.registrar.look()
        self.registrar.forget_committed()

    @property
    def task_base(self) -> TreeVersion:
        ownership, task = self.state.ownership, self.state.task
        return ownership.start if task is self.state.whole else task.base or ownership.latest

    def task_paths(self) -> set[str]:
        ownership = self.state.ownership
        return self.snapshots.changed(self.task_base, ownership.latest) & ownership.ours

    def diff_for_model(self, base: TreeVersion, paths: set[str], artifact: str) -> str:
        diff = self.snapshots.diff(base, self.state.ownership.latest, paths)
        file = self.artifacts.write(artifact, diff)
        if len(diff) <= LONGEST_DIFF:
            return diff
        names = capped_list(sorted(paths), cap=200)
        return f"{diff[:LONGEST_DIFF]}\n[Cut short. All of it is in {safe_line(file)}. It changes {names}.]"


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
