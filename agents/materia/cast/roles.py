"""Runs a role in a child Pi, within the budget."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any, TypeVar

from msgspec.structs import replace

from ....state.base.errors import LookoutError
from ...child.pi import Job, Outcome, Parent, Progress, run_child
from ...child.usage import Usage
from ..loadout.graph import passing_way, reachable, tools_of
from ..loadout.schema import AgentNode, Loadout, Role, Tools
from .answers import InvalidAnswer
from .briefs import correction
from .naming import CommandLine
from .reading import Activity
from .stop import Stop
from .visit import Visit

_Answer = TypeVar("_Answer")
MOST_ANSWERS = 3
_TOOLS: dict[Tools, tuple[str, ...]] = {
    "none": (),
    "readOnly": ("read", "grep", "find", "ls"),
    "coding": ("read", "bash", "edit", "write", "file_talk"),
}
_CUT_OFF = ("cancelled", "failed")


def _with_model(parent: Parent, role: Role) -> Parent:
    if role.model:
        # Pi's --thinking would override a level that the model's name carries, as in sonnet:high.
        thinking = None if ":" in role.model else parent.thinking
        provider = role.provider
        # Pi sends --api-key to whichever provider the model's name leads to.
        api_key = parent.api_key if provider == parent.provider else None
        parent = replace(parent, provider=provider, model=role.model, thinking=thinking, api_key=api_key)
    return replace(parent, thinking=role.thinking or parent.thinking)


def check_models(loadout: Loadout, parent: Parent, cwd: str) -> None:
    """Starts a Pi with each model that a role names, and ends it before its first request."""
    names = [node.role for node in reachable(loadout).values() if isinstance(node, AgentNode)]
    roles = {(role.provider, role.model): name for name in names if (role := loadout.roles[name]).model}
    for name in roles.values():
        job = Job(parent=_with_model(parent, loadout.roles[name]), cwd=cwd, task="Wait.")
        outcome = run_child(job, before_request=lambda: False)
        if outcome.ending == "cancelled":
            raise KeyboardInterrupt
        if outcome.ending == "failed":
            raise LookoutError(f"roles.{name}.model: Pi cannot use it. {outcome.failure}")


def _job_for(visit: Visit, name: str, node: AgentNode) -> Job:
    """Without its task."""
    cast, place = visit.cast, visit.place
    role, tools = cast.loadout.roles[node.role], tools_of(cast.loadout, name, node)
    return Job(
        parent=_with_model(cast.parent, role),
        cwd=place.site.cwd,
        task="",
        instructions=role.system_prompt or "",
        tools=_TOOLS[tools],
        session=visit.session_file,
        extensions=place.extensions if tools == "coding" else (),
        environment=place.writers_environment() if tools == "coding" else {},
        cancelled=cast.crew.cancelled,
    )


def _start_understudy(visit: Visit) -> None:
    """For the role that comes next in this tree if all goes well: this task's, or the next task's first."""
    cast, task, place, _ = visit
    if task is cast.state.whole or cast.duty(task.node) == "plan":
        return
    way = list(passing_way(cast.loadout, task.node).items())[1:]
    way = list(takewhile(lambda item: cast.duty(item[0]) not in ("checkpoint", "plan"), way))
    if any(other.status == "pending" for other in cast.state.tasks):
        way.append((cast.state.first_task_node, cast.loadout.pipeline.nodes[cast.state.first_task_node]))
    name, node = next(((name, node) for name, node in way if isinstance(node, AgentNode)), ("", None))
    if node and not cast.understudies.step_for(place.site.cwd, name):
        step = cast.next_step()
        cast.understudies.start(name, step, _job_for(visit._replace(step=step), name, node))


class RoleRun:
    """One step's conversation."""

    def __init__(self, visit: Visit, node: AgentNode) -> None:
        self._visit, self._node = visit, node
        self._job = _job_for(visit, visit.task.node, node)
        self.can_write = "bash" in self._job.tools
        self._counted = Usage()

    def ask(self, brief: str) -> str:
        if not self._visit.cast.treasurer.allows_more():
            raise self._over_budget()
        outcome = self._run_writer(brief) if self.can_write else self._run(brief)
        if outcome.ending == "cancelled":
            raise KeyboardInterrupt
        if outcome.ending == "stopped":
            raise self._over_budget()
        if outcome.failure:
            raise Stop(f"The role {self._node.role} failed. {outcome.failure}")
        return outcome.answer

    def _run_writer(self, brief: str) -> Outcome:
        cast, task, place, _ = self._visit
        place.prepare_to_write(task)
        lines: list[str] = []
        outcome = self._run(brief, on_command=lines.append, before_ending=place.before_ending_role)
        if not cast.artifacts.has_state:
            raise Stop(f"{cast.artifacts.folder} was deleted while {task.node} ran. Start a new cast.")
        commands = [CommandLine(line, place.site.cwd, place.site) for line in lines]
        account = "" if outcome.failure else outcome.answer
        place.after_role(Activity(task.folder, commands, account, is_cut_off=outcome.ending in _CUT_OFF), task)
        return outcome

    def _run(self, brief: str, **callbacks: Any) -> Outcome:
        self._counted = Usage()
        job, started = replace(self._job, task=brief), self._visit.cast.understudies.take(self._job)
        outcome = run_child(
            job, self._on_progress, self._on_usage, before_request=self._before_request, started=started, **callbacks
        )
        if outcome.usage != self._counted:  # Responses that arrived while the child was being ended.
            self._count(outcome.usage - self._counted)
        return outcome

    def ask_for(self, brief: str, form: str, read: Callable[[str], _Answer]) -> _Answer:
        """Sends an answer that `read` refuses back to the same conversation."""
        cast, task, *_ = self._visit
        problem = ""
        for _ in range(MOST_ANSWERS):
            answer = self.ask(correction(problem, form) if problem else brief)
            try:
                return read(answer)
            except InvalidAnswer as error:
                problem = str(error)
                cast.artifacts.log("invalid_answer", node=task.node, problem=problem, answer=answer)
        raise Stop(f"The role {self._node.role} gave no valid answer in {MOST_ANSWERS} tries. {problem}")

    def _over_budget(self) -> Stop:
        return Stop(f"The budget is used up: {self._visit.cast.treasurer.standing}.", "over budget")

    def _before_request(self) -> bool:
        """Another task may have used up the budget since this one's last response."""
        self._visit.cast.show_activity(self._visit.task, "waiting for the model")
        if self._visit.cast.width > 1:
            _start_understudy(self._visit)
        return self._visit.cast.treasurer.allows_more()

    def _on_progress(self, progress: Progress) -> None:
        if progress.kind != "text":
            self._visit.cast.show_activity(self._visit.task, progress.text)

    def _on_usage(self, usage: Usage) -> bool:
        self._count(usage)
        self._visit.cast.show_progress()
        return self._visit.cast.treasurer.allows_more()

    def _count(self, usage: Usage) -> None:
        cast, task, *_ = self._visit
        with cast.exclusively():
            self._counted += usage
            cast.treasurer.ledger.add(usage, self._node.role, task.node, task.folder, task.attempt)
            cast.audience.spent(usage, self._node.role, self._job.parent.provider, self._job.parent.model)
