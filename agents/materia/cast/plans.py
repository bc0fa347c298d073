"""Turns a planner's answer into tasks, in an order that respects what each depends on."""

import graphlib

from ....state.base.text import capped_list
from .answers import InvalidAnswer, PlannedTask
from .records import CastState, Task, file_name


def _listed(value: list[str] | str | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def tasks_of(planned: list[PlannedTask], state: CastState) -> list[Task]:
    """Raises InvalidAnswer for a cycle, or for an id that names no task or several."""
    tasks: list[Task] = []
    for new in planned:
        id = str(len(state.tasks) + len(tasks) + 1 if new.id in (None, "") else new.id)
        folder = file_name(id, (task.folder for task in (state.whole, *state.tasks, *tasks)))
        tasks.append(Task(id, folder, new.title or id, new.description or "", _listed(new.acceptance)))
    done = {task.id for task in state.tasks if task.status == "done"}
    for place, (new, task) in enumerate(zip(planned, tasks, strict=True)):
        if new.depends_on is None:
            task.depends_on = [tasks[place - 1].folder] if place else []
        else:
            ids = new.depends_on if isinstance(new.depends_on, list) else [new.depends_on]
            task.depends_on = [folder for id in ids if (folder := _folder_of(str(id), task, tasks, done))]
    return _in_order(tasks)


def _folder_of(id: str, waiting: Task, tasks: list[Task], done: set[str]) -> str | None:
    """None for a task of an earlier plan that is done."""
    folders = [task.folder for task in tasks if task.id == id]
    if len(folders) > 1:
        raise InvalidAnswer(f'Task "{waiting.id}" depends on "{id}", but several tasks have that id.')
    if not folders and id not in done:
        known = capped_list([task.id for task in tasks], cap=50)
        raise InvalidAnswer(f'Task "{waiting.id}" depends on "{id}", which is no task\'s id. The ids are {known}.')
    return folders[0] if folders else None


def _in_order(tasks: list[Task]) -> list[Task]:
    """The planner's own order, wherever the dependencies allow it."""
    places = {task.folder: place for place, task in enumerate(tasks)}
    sorter = graphlib.TopologicalSorter(
        {places[task.folder]: map(places.__getitem__, task.depends_on) for task in tasks}
    )
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        cycle = " waits for ".join(f'"{tasks[place].id}"' for place in reversed(error.args[1]))
        rule = "A task without dependsOn waits for the one before it."
        raise InvalidAnswer(f"Its tasks form a cycle: {cycle}. {rule}") from None
    ordered: list[Task] = []
    ready: set[int] = set()
    while ready := ready.union(sorter.get_ready()):
        first = min(ready)
        ready.remove(first)
        sorter.done(first)
        ordered.append(tasks[first])
    return ordered


def plan_text(tasks: list[Task]) -> str:
    """For the person who approves it, and for a planner who is to change it."""
    numbers = {task.folder: number for number, task in enumerate(tasks, 1)}
    lines = []
    for number, task in enumerate(tasks, 1):
        after = sorted({numbers[folder] for folder in task.depends_on})
        waits = f" (after {', '.join(map(str, after))})" if after not in ([], [number - 1]) else ""
        details = [*task.description.splitlines(), *(f"- {criterion}" for criterion in task.acceptance)]
        lines += [f"{number}. {task.title}{waits}", *(f"   {line}" for line in details)]
    return "\n".join(lines)
