"""Takes one task, or the request as a whole, a step further, and saves that."""

import msgspec

from ....state.base.text import counted
from ..layout import shortened
from ..loadout.graph import most_attempts, passing_way
from ..loadout.schema import END
from .briefs import record_account
from .cast import Cast
from .places import Workplace
from .records import Task, add_tasks
from .steps import run_step
from .stop import Stop
from .visit import Result, Visit


def advance(cast: Cast, task: Task, place: Workplace) -> None:
    visit = Visit(cast, task, place, _begin_step(cast, task, place))
    result = run_step(visit)
    with cast.exclusively():
        _finish_step(visit, result)
        cast.save()


def ends_task(cast: Cast, target: str) -> bool:
    return target == END or cast.duty(target) == "checkpoint"


def next_command(cast: Cast, start: str) -> str:
    """The first command node from `start` on while all is well, or else where the task ends."""
    way = passing_way(cast.loadout, start)
    return next((name for name in way if cast.duty(name) in (None, "checkpoint")), END)


def _runs(cast: Cast, task: Task) -> dict[str, int]:
    """Plans are counted for the whole request, or every new plan would start the count again."""
    return (cast.state.whole if cast.duty(task.node) == "plan" else task).runs


def _begin_step(cast: Cast, task: Task, place: Workplace) -> int:
    runs, limit = _runs(cast, task), most_attempts(cast.loadout, task.node)
    if limit and runs.get(task.node, 0) >= limit:
        runs.clear()
        attempts = counted(limit, "attempt")
        raise Stop(f"Task {task.id} has not passed after {attempts} by {task.node}. {task.rejection or ''}".strip())
    with cast.exclusively():
        if task.node in task.nodes_in_attempt:
            task.attempt += 1
            task.nodes_in_attempt = []
        step = cast.understudies.step_for(place.site.cwd, task.node) or cast.next_step()
        cast.save()
    cast.artifacts.log("step_start", step=step, node=task.node, task=task.folder, attempt=task.attempt)
    cast.show_activity(task, "")
    return step


def _finish_step(visit: Visit, result: Result) -> None:
    cast, task, name = visit.cast, visit.task, visit.task.node
    passed = result.rejection is None
    target = END if result.ends_cast else cast.loadout.pipeline.nodes[name].after(passed)
    cast.artifacts.log("step_end", step=visit.step, node=name, task=task.folder, passed=passed, next=target)
    if target is None:
        raise Stop(f"{name} failed, and has no edge for that. {result.rejection}")
    runs = _runs(cast, task)
    runs[name] = runs.get(name, 0) + 1
    task.nodes_in_attempt.append(name)
    task.accounts.pop(name, None)
    if result.account:
        record_account(task, name, result.account, is_builders=cast.duty(name) == "build")
    if result.is_verdict:
        task.rejection = result.rejection
        verdict = "passed" if passed else f"failed: {shortened(result.rejection or '', 300)}"
        cast.audience.tell(f"Task {task.id}, attempt {task.attempt}: {name} {verdict}")
    if result.plan:
        _adopt_plan(cast, result.plan, target)
        return
    task.runs_only_commands &= passed
    task.node = next_command(cast, target) if task.runs_only_commands else target
    if task is not cast.state.whole and ends_task(cast, task.node):
        task.status = "finished"


def _adopt_plan(cast: Cast, plan: list[Task], target: str) -> None:
    state = cast.state
    add_tasks(state, plan)
    keys = ("id", "title", "description", "acceptance", "folder", "dependsOn")
    tasks = [{key: task[key] for key in keys} for task in msgspec.to_builtins(state.tasks)]
    cast.artifacts.write_json("plan.json", {"tasks": tasks})
    cast.audience.tell(f"Planned {counted(len(plan), 'task')}")
    state.whole.rejection = None
    state.whole.node = state.first_task_node = target
    state.is_in_tasks = not ends_task(cast, target)
