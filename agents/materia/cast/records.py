"""All that a cast must remember to be resumed. It is saved as state.json after every step."""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from ..loadout.schema import END, Budget
from .released import ReleasedWork
from .work import CastWork

WHOLE_REQUEST = "request"
Status = Literal["running", "completed", "failed", "cancelled", "over budget", "interrupted"]
ObjectId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]*$")]


class Task(msgspec.Struct, rename="camel"):
    id: str
    folder: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]
    title: str
    description: str = ""
    acceptance: list[str] = []
    # A finished task waits for its turn to be merged.
    status: Literal["pending", "started", "finished", "done", "failed", "replanned"] = "pending"
    # Where it goes next. Once it has finished, where it has led the cast.
    node: str = ""
    # A new attempt begins when a node comes round again.
    attempt: int = 1
    nodes_in_attempt: list[str] = []
    # By node. A resume after the attempts ran out counts afresh.
    runs: dict[str, int] = {}
    # The latest account of each node that worked on it.
    accounts: dict[str, str] = {}
    # Why the latest check failed; None if it passed.
    rejection: str | None = None
    # The folders of the tasks that it waits for. They all come before it in the cast's list.
    depends_on: list[str] = []
    # What its last builder said, for the builders of later tasks.
    account: str = ""
    # In an isolated cast, git trees: the files that it began with, and those that it has made of them.
    # The whole request's are the user's files, and all that has been merged into them.
    base: ObjectId = ""
    result: ObjectId = ""
    # The files in which it could not be merged, and what its builder is told of that.
    conflicts: list[str] = []
    conflict: str = ""
    # It is no planned task, but checks the merged result. Until a command fails, it passes over the other nodes.
    is_recheck: bool = False
    runs_only_commands: bool = False


class CheckpointChoice(msgspec.Struct, rename="camel"):
    """What has been settled for a checkpoint that is not made yet."""

    chosen: set[str]
    offered: set[str]
    # Those whose overlap, or the like, the user has seen.
    held_back: set[str]
    was_asked: bool


class CastState(msgspec.Struct, rename="camel"):
    request: str
    source: str
    # Relative to the cast's folder if that is inside the project, so that the project can move.
    cwd: str
    whole: Task
    work: CastWork
    # As the loadout had it, to see at a resume whether the user has changed it there.
    loadout_budget: Budget
    version: Literal[2] = 2
    status: Status = "running"
    problem: str = ""
    tasks: list[Task] = []
    # A plan that awaits the user's answer, and the changes that they have asked for.
    proposal: list[Task] = []
    is_proposal_refused: bool = False
    plan_changes: list[str] = []
    first_task_node: str = END
    # The planned tasks are being worked on, and the request as a whole waits.
    is_in_tasks: bool = False
    # It works in private trees, until its result has been applied. `anchor` is the commit beneath the user's files.
    is_isolated: bool = False
    anchor: ObjectId | None = None
    # What was made there and is no part of a result.
    not_carried_over: set[str] = set()
    # Changed in private trees, and set aside in the cast's folder.
    in_submodules: set[str] = set()
    # The number of the latest step begun; it names the step's Pi session.
    step: int = 0
    warned: bool = False
    choice: CheckpointChoice | None = None
    message: str | None = None
    commits: list[str] = []
    # A checkpoint node has left nothing undecided, even if it found nothing to commit.
    checkpointed: bool = False
    # It has run to its end, and `resume --commit` can still make a checkpoint.
    owes_checkpoint: bool = False
    remarks: list[str] = []
    # From a cast of release 0.1, until it is resumed.
    released: ReleasedWork | None = None

    @property
    def node(self) -> str:
        """Where a resume would go on."""
        if not self.is_in_tasks:
            return self.whole.node
        return next((task.node for task in self.tasks if task.status == "started"), self.first_task_node)

    @property
    def is_over(self) -> bool:
        return self.node == END and not self.is_isolated and self.status != "running"

    @property
    def plan(self) -> list[Task]:
        return [task for task in self.tasks if task.status != "replanned" and not task.is_recheck]

    @property
    def tasks_done(self) -> str:
        done = sum(task.status == "done" for task in self.plan)
        return f"{done}/{len(self.plan)} tasks done" if self.plan else "no plan"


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
