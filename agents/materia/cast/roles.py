"""Runs a role in a child Pi, within the budget."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from ....state.base.errors import LookoutError
from ...child.interrupts import uninterrupted
from ...child.pi import Job, Parent, Progress, run_child
from ...child.usage import Usage
from ..loadout.graph import reachable, tools_of
from ..loadout.schema import AgentNode, Loadout, Role, Tools
from .answers import InvalidAnswer
from .briefs import correction
from .cast import Cast, Stop
from .hands_off import shell_environment
from .records import Reach

_Answer = TypeVar("_Answer")
MOST_ANSWERS = 3
_TOOLS: dict[Tools, tuple[str, ...]] = {
    "none": (),
    "readOnly": ("read", "grep", "find", "ls"),
    "coding": ("read", "bash", "edit", "write", "file_talk"),
}
_REACH: dict[str, Reach] = {"bash": "any", "edit": "any", "write": "any", "file_talk": "animate"}


def _with_model(parent: Parent, role: Role) -> Parent:
    if role.model:
        # Pi's --thinking would override a level that the model's name carries, as in sonnet:high.
        thinking = None if ":" in role.model else parent.thinking
        provider = role.provider
        # Pi sends --api-key to whichever provider the model's name leads to.
        api_key = parent.api_key if provider == parent.provider else None
        parent = msgspec.structs.replace(
            parent, provider=provider, model=role.model, thinking=thinking, api_key=api_key
        )
    return msgspec.structs.replace(parent, thinking=role.thinking or parent.thinking)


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


class RoleRun:
    """One step's conversation."""

    def __init__(self, cast: Cast, node: AgentNode) -> None:
        self._cast, self._node = cast, node
        self._role = cast.loadout.roles[node.role]
        self._parent = _with_model(cast.parent, self._role)
        self._tools: Tools = tools_of(cast.loadout, cast.state.node, node)
        self.can_write = self._tools == "coding"
        self._counted = Usage()

    def ask(self, brief: str) -> str:
        cast = self._cast
        if not cast.treasurer.allows_more():
            raise self._over_budget()
        job = Job(
            parent=self._parent,
            cwd=cast.site.cwd,
            task=brief,
            instructions=self._role.system_prompt or "",
            tools=_TOOLS[self._tools],
            session=cast.session_file,
            environment=shell_environment(cast.site.root) if self.can_write else {},
        )
        self._counted = Usage()
        try:
            outcome = run_child(
                job,
                self._on_progress,
                self._on_usage,
                before_request=self._before_request,
                before_tool=self._before_tool,
            )
            if outcome.usage != self._counted:  # Responses that arrived while the child was being ended.
                self._count(outcome.usage - self._counted)
        finally:
            cast.end_writing()
        if outcome.ending == "cancelled":
            raise KeyboardInterrupt
        if outcome.ending == "stopped":
            raise self._over_budget()
        if outcome.failure:
            raise Stop(f"The role {self._node.role} failed. {outcome.failure}")
        return outcome.answer

    def ask_for(self, brief: str, form: str, read: Callable[[str], _Answer]) -> _Answer:
        """Sends an answer that `read` refuses back to the same conversation."""
        problem = ""
        for _ in range(MOST_ANSWERS):
            answer = self.ask(correction(problem, form) if problem else brief)
            try:
                return read(answer)
            except InvalidAnswer as error:
                problem = str(error)
                self._cast.artifacts.log("invalid_answer", node=self._cast.state.node, problem=problem, answer=answer)
        raise Stop(f"The role {self._node.role} gave no valid answer in {MOST_ANSWERS} tries. {problem}")

    def _over_budget(self) -> Stop:
        return Stop(f"The budget is used up: {self._cast.treasurer.standing}.", "over budget")

    def _before_request(self) -> None:
        self._cast.end_writing()
        self._cast.show_activity(self._cast.state.task, "waiting for the model")

    def _before_tool(self, tool: str) -> None:
        if tool in _REACH:
            self._cast.begin_writing(_REACH[tool])

    def _on_progress(self, progress: Progress) -> None:
        if progress.kind != "text":
            self._cast.show_activity(self._cast.state.task, progress.text)

    def _on_usage(self, usage: Usage) -> bool:
        self._count(usage)
        self._cast.show_progress()
        return self._cast.treasurer.allows_more()

    def _count(self, usage: Usage) -> None:
        cast, task = self._cast, self._cast.state.task
        with uninterrupted():
            self._counted += usage
            cast.treasurer.ledger.add(usage, self._node.role, cast.state.node, task.folder, task.attempt)
            cast.audience.spent(usage, self._node.role, self._parent.provider, self._parent.model)
