"""Takes a cast through its graph, saving after every step."""

import msgspec

from ....state.base.errors import LookoutError
from ....state.base.text import capped_list, counted
from ...child.interrupts import uninterrupted
from ..layout import shortened
from ..loadout.graph import duty_of, most_attempts
from ..loadout.schema import END
from .briefs import record_account
from .cast import Cast, Stop
from .records import Status, Task, add_tasks
from .steps import Result, run_step


def walk(cast: Cast) -> None:
    """Runs to the end or to a stop. The cast's state says which."""
    state = cast.state
    try:
        while state.node != END:
            _begin_step(cast)
            result = run_step(cast, cast.loadout.pipeline.nodes[state.node])
            with uninterrupted():
                _finish_step(cast, result)
        _conclude(cast, *_outcome(cast))
    except KeyboardInterrupt:
        _conclude(cast, *(_outcome(cast) if state.node == END else ("cancelled", f"Cancelled at {state.node}.")))
    except (LookoutError, OSError) as error:
        _conclude(cast, error.status if isinstance(error, Stop) else "failed", str(error))


def _counter(cast: Cast) -> Task:
    """Plans are counted for the whole request, or every new plan would start the count again."""
    return cast.state.whole if _duty(cast, cast.state.node) == "plan" else cast.state.task


def _duty(cast: Cast, name: str) -> str | None:
    return duty_of(name, cast.loadout.pipeline.nodes[name])


def _begin_step(cast: Cast) -> None:
    state, task, runs = cast.state, cast.state.task, _counter(cast).runs
    limit = most_attempts(cast.loadout, state.node)
    if limit and runs.get(state.node, 0) >= limit:
        runs.clear()
        attempts = counted(limit, "attempt")
        raise Stop(f"Task {task.id} has not passed after {attempts} by {state.node}. {task.rejection or ''}".strip())
    with uninterrupted():
        if state.node in task.nodes_in_attempt:
            task.attempt += 1
            task.nodes_in_attempt = []
        state.step += 1
        cast.artifacts.save(state)
    cast.artifacts.log("step_start", step=state.step, node=state.node, task=task.folder, attempt=task.attempt)
    cast.show_activity(task, "")


def _finish_step(cast: Cast, result: Result) -> None:
    state, task, name = cast.state, cast.state.task, cast.state.node
    passed = result.rejection is None
    target = END if result.ends_cast else cast.loadout.pipeline.nodes[name].after(passed)
    cast.artifacts.log("step_end", step=state.step, node=name, task=task.folder, passed=passed, next=target)
    if target is None:
        raise Stop(f"{name} failed, and has no edge for that. {result.rejection}")
    runs = _counter(cast).runs
    runs[name] = runs.get(name, 0) + 1
    task.nodes_in_attempt.append(name)
    task.accounts.pop(name, None)
    if result.account:
        record_account(task, name, result.account, is_builders=_duty(cast, name) == "build")
    if result.is_verdict:
        task.rejection = result.rejection
        verdict = "passed" if passed else f"failed: {shortened(result.rejection or '', 300)}"
        cast.audience.tell(f"Task {task.id}, attempt {task.attempt}: {name} {verdict}")
    if result.plan:
        _adopt_plan(cast, result, target)
    else:
        _move(cast, target)
    cast.artifacts.save(state)


def _ends_task(cast: Cast, target: str) -> bool:
    return target == END or _duty(cast, target) == "checkpoint"


def _adopt_plan(cast: Cast, result: Result, target: str) -> None:
    state = cast.state
    add_tasks(state, result.plan or [])
    keys = ("id", "title", "description", "acceptance", "folder", "dependsOn")
    tasks = [{key: task[key] for key in keys} for task in msgspec.to_builtins(state.tasks)]
    cast.artifacts.write_json("plan.json", {"tasks": tasks})
    cast.audience.tell(f"Planned {counted(len(result.plan or []), 'task')}")
    state.whole.rejection = None
    state.node = state.first_task_node = target
    if not _ends_task(cast, target):
        _start_next_task(cast)


def _move(cast: Cast, target: str) -> None:
    state, task = cast.state, cast.state.task
    state.node = target
    if task is state.whole or not _ends_task(cast, target):
        return
    task.status = "done" if task.rejection is None else "failed"
    task.accounts, task.base = {}, None  # The task's folder has them.
    if task.status == "done" or target != END:
        _start_next_task(cast)


def _start_next_task(cast: Cast) -> None:
    if task := next((task for task in cast.state.tasks if task.status == "pending"), None):
        task.status = "started"
        cast.state.node = cast.state.first_task_node


def _outcome(cast: Cast) -> tuple[Status, str]:
    state = cast.state
    failed = [task for task in state.tasks if task.status == "failed"]
    if state.whole.rejection is not None:
        failed.append(state.whole)
    if not failed:
        return "completed", ""
    return "failed", f"The last check failed for {capped_list([task.id for task in failed])}. {failed[-1].rejection}"


def _conclude(cast: Cast, status: Status, problem: str) -> None:
    with uninterrupted():
        cast.state.status, cast.state.problem = status, problem
        cast.artifacts.save(cast.state)
        cast.artifacts.log("cast_end", status=status, problem=problem, usage=cast.treasurer.ledger.total)
