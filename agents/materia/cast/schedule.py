"""Starts each planned task when its turn has come, and takes in those that have finished."""

from functools import partial

from ....state.base.interrupts import uninterrupted
from ..isolation.merging import merge_task
from ..loadout.schema import END
from .advance import advance, ends_task, next_command
from .cast import Cast
from .records import Task, file_name

_RECHECK = "All tasks have been merged, and a command fails on the result. Mend that, and keep what each task did."
_OVER = ("done", "failed", "replanned")


def run_tasks(cast: Cast) -> None:
    """Until all are over, or one has had the rest planned again."""
    state, crew = cast.state, cast.crew
    try:
        while not crew.failure and _keep_crew_busy(cast):
            crew.wait()
    except BaseException as failure:
        crew.stop(failure)
    if crew.failure:
        crew.stop(crew.failure)
    with uninterrupted():
        cast.understudies.dismiss_all()
    if crew.failure:
        raise crew.failure
    if task := next((task for task in state.tasks if _wants_new_plan(cast, task)), None):
        with cast.place_for(task) as place:
            advance(cast, task, place)
        return
    last = [task for task in state.tasks if task.status in ("done", "failed")][-1]
    with cast.exclusively():
        if state.is_isolated and not (last.is_recheck or any(map(_ends_cast, state.tasks))) and _add_recheck(cast):
            return
        state.whole.node = END if any(map(_ends_cast, state.tasks)) else last.node
        state.is_in_tasks = False
        cast.save()


def _add_recheck(cast: Cast) -> bool:
    """Tasks that each pass can fail together. Returns whether the pipeline has a command to tell."""
    state = cast.state
    first = cast.loadout.pipeline.nodes[state.first_task_node]
    # A command in the builder's place would do its work twice.
    start = next_command(cast, state.first_task_node if first.edges else first.after(True) or END)
    if ends_task(cast, start):
        return False
    folder = file_name("merged", (task.folder for task in (state.whole, *state.tasks)))
    task = Task(folder, folder, "Check the merged result", _RECHECK, status="started", node=start)
    task.is_recheck = task.runs_only_commands = True
    task.base = task.result = state.whole.result
    state.tasks.append(task)
    return True


def _wants_new_plan(cast: Cast, task: Task) -> bool:
    return task.status == "started" and cast.duty(task.node) == "plan"


def _ends_cast(task: Task) -> bool:
    return task.node == END and task.rejection is not None and task.status != "replanned"


def _keep_crew_busy(cast: Cast) -> bool:
    """Returns whether anything is in flight."""
    # Read first: a task that ends later is still counted, and so gets another round.
    at_work = cast.crew.at_work
    _take_in_finished(cast, at_work)
    ready = [task for task in _ready(cast) if task.folder not in at_work][: cast.width - len(at_work)]
    for task in ready:
        with cast.exclusively():
            if task.status == "pending":
                task.status, task.node = "started", cast.state.first_task_node
                task.base = task.result = cast.state.whole.result
        cast.crew.start(task.folder, partial(_work_on, cast, task))
    return bool(at_work or ready)


def _ready(cast: Cast) -> list[Task]:
    with cast.exclusively():
        tasks = cast.state.tasks
        started = [task for task in tasks if task.status == "started" and not _wants_new_plan(cast, task)]
        if any(_ends_cast(task) or _wants_new_plan(cast, task) for task in tasks):
            return started
        over = {task.folder for task in tasks if task.status in _OVER}
        return started + [task for task in tasks if task.status == "pending" and over.issuperset(task.depends_on)]


def _work_on(cast: Cast, task: Task) -> None:
    with cast.place_for(task) as place:
        while task.status == "started" and not cast.crew.failure and not _wants_new_plan(cast, task):
            advance(cast, task, place)


def _take_in_finished(cast: Cast, at_work: set[str]) -> None:
    """In the plan's order, so that the result does not depend on which was quicker."""
    has_ended = any(map(_ends_cast, cast.state.tasks))
    for task in cast.state.tasks:
        if task.status in _OVER or (has_ended and task.status == "pending"):
            continue
        if task.status != "finished" or task.folder in at_work:
            return
        with cast.exclusively():
            if not cast.state.is_isolated or merge_task(cast, task, may_go_back=not _ends_cast(task)):
                task.status = "done" if task.rejection is None else "failed"
                task.accounts = {}  # The task's folder has them.
            cast.save()
        cast.show_progress()
        if task.status == "started":
            return
