"""One task's visit to one node."""

from typing import NamedTuple

from ....state.base.text import capped_list, safe_line
from .briefs import LONGEST_DIFF
from .cast import Cast
from .places import Workplace
from .records import Task


class Result(NamedTuple):
    """A step leaves the tasks alone and returns this, so that they change only once it has finished."""

    account: str | None = None
    is_verdict: bool = False
    rejection: str | None = None
    plan: list[Task] | None = None
    ends_cast: bool = False


class Visit(NamedTuple):
    cast: Cast
    task: Task
    place: Workplace
    # Counts the steps of the whole cast.
    step: int

    @property
    def session_file(self) -> str:
        return self.cast.artifacts.path(f"sessions/{self.step}.jsonl")

    def task_file(self, kind: str, extension: str) -> str:
        task = self.task
        return f"tasks/{task.folder}/{kind}-{task.attempt}{self.cast.suffixes[task.node]}.{extension}"

    def for_model(self, diff: str, artifact: str) -> str:
        file = self.cast.artifacts.write(artifact, diff)
        if len(diff) <= LONGEST_DIFF:
            return diff
        names = capped_list(self.place.changed_paths(self.task), cap=200)
        return f"{diff[:LONGEST_DIFF]}\n[Cut short. All of it is in {safe_line(file)}. It changes {names}.]"
