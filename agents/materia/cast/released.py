"""The state.json of release 0.1, which kept git trees of its own in `snapshots/`. See also migration.py."""

import os
from typing import Any

import msgspec


class ReleasedSnapshot(msgspec.Struct, rename="camel"):
    tree: str
    unstored: dict[str, str] = {}


class ReleasedWork(msgspec.Struct, rename="camel"):
    start: ReleasedSnapshot
    latest: ReleasedSnapshot
    ours: set[str] = set()
    theirs: set[str] = set()
    ignored_at_start: set[str] = set()
    # It was killed while a tool or command ran. "any" if that could claim any file.
    writing: str | None = None
    # Where the task in hand began.
    task_base: ReleasedSnapshot | None = None


class _Task(msgspec.Struct, rename="camel"):
    status: str
    base: ReleasedSnapshot | None = None


class _ReleasedState(msgspec.Struct, rename="camel"):
    node: str
    whole: dict[str, Any]
    ownership: dict[str, Any]
    tasks: list[_Task] = []


def upgraded(saved: Any, folder: str) -> Any:
    """Reads no snapshot, since the cast may have come with a clone."""
    if not isinstance(saved, dict) or saved.get("version") != 1:
        return saved
    old = msgspec.convert(saved, _ReleasedState)
    tasks = [
        task | {"node": old.node if known.status == "started" else "", "base": ""}
        for task, known in zip(saved.get("tasks", ()), old.tasks, strict=True)
    ]
    started = [task for task in old.tasks if task.status == "started"]
    task_base = msgspec.to_builtins(started[0].base or old.ownership.get("latest")) if started else None
    return saved | {
        "version": 2,
        "whole": old.whole | {"node": old.node, "base": ""},
        "tasks": tasks,
        "isInTasks": bool(started),
        "work": {"session": f"materia-{os.path.basename(folder)}"},
        "owesCheckpoint": os.path.isdir(os.path.join(folder, "snapshots")),
        "released": old.ownership | {"taskBase": task_base},
    }
