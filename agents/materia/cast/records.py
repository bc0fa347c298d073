"""All that a cast must remember to be resumed. It is saved as state.json after every step."""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from ..loadout.schema import END, Budget
from .snapshots import TreeVersion

WHOLE_REQUEST = "request"
Status = Literal["running", "completed", "failed", "cancelled", "over budget", "interrupted"]
# Which files a tool or command may claim: any, animate files and markers, or those that are the cast's already.
Reach = Literal["any", "animate", "own"]


class Record(msgspec.Struct, rename="camel"):
    pass


class Task(Record):
    id: str
    folder: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]
    title: str
    description: str = ""
    acceptance: list[str] = []
    status: Literal["pending", "started", "done", "failed", "replanned"] = "pending"
    # A new attempt begins when a node comes round again.
    attempt: int = 1
    nodes_in_attempt: list[str] = []
    # By node. A resume after the attempts ran out counts afresh.
    runs: dict[str, int] = {}
    base: TreeVersion | None = None
    # The latest account of each node that worked on it.
    accounts: dict[str, str] = {}
    # Why the latest check failed; None if it passed.
    rejection: str | None = None
    # The folders of the tasks that it waits for. They all come before it in the cast's list.
    depends_on: list[str] = []
    # What its last builder said, for the builders of later tasks.
    account: str = ""


class Ownership(Record):
    """Who changed which path."""

    start: TreeVersion
    latest: TreeVersion
    ours: set[str] = set()
    theirs: set[str] = set()
    ignored_at_start: set[str] = set()
    # Set from the start of a tool or command that can write until its changes have been sorted.
    writing: Reach | None = None


class CastState(Record):
    request: str
    source: str
    # Relative to the cast's folder if that is inside the project, so that the project can move.
    cwd: str
    node: str
    whole: Task
    ownership: Ownership
    # As the loadout had it, to see at a resume whether the user has changed it there.
    loadout_budget: Budget
    version: Literal[1] = 1
    status: Status = "running"
    problem: str = ""
    tasks: list[Task] = []
    # A plan that awaits the user's answer, and the changes that they have asked for.
    proposal: list[Task] = []
    is_proposal_refused: bool = False
    plan_changes: list[str] = []
    first_task_node: str = END
    # The number of the latest step begun; it names the step's Pi session.
    step: int = 0
    warned: bool = False
    message: str | None = None
    commits: list[str] = []
    # Whether a checkpoint node has done its work, even if it found nothing to commit.
    checkpointed: bool = False
    remarks: list[str] = []

    @property
    def is_over(self) -> bool:
        return self.node == END and self.status != "running"

    @property
    def plan(self) -> list[Task]:
        return [task for task in self.tasks if task.status != "replanned"]

    @property
    def tasks_done(self) -> str:
        done = sum(task.status == "done" for task in self.plan)
        return f"{done}/{len(self.plan)} tasks done" if self.plan else "no plan"

    @property
    def task(self) -> Task:
        """The task in hand: outside the planned ones, the request as a whole."""
        return next((task for task in self.tasks if task.status == "started"), self.whole)


def file_name(text: str, taken: Iterable[str] = ()) -> str:
    """A short, harmless name that differs from those taken, even where the file system ignores case."""
    name = re.sub(r"[^\w.-]+", "-", unicodedata.normalize("NFC", text)).strip(".-")[:40].rstrip(".-") or "unnamed"
    used = {other.casefold() for other in taken}
    choices = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(choice for choice in choices if choice.casefold() not in used)


def add_tasks(state: CastState, planned: list[Task]) -> None:
    """A new plan replaces what is unfinished of the last."""
    for task in state.tasks:
        if task.status in ("pending", "started"):
            task.status = "replanned"
    state.tasks += planned
    state.proposal = []
