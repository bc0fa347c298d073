"""Merges a finished task into the cast's result. A conflict goes back to a builder."""

import os
import subprocess
import tempfile
from typing import NamedTuple

from ....state.base.text import capped_list
from ....state.diffs import is_binary
from ....state.git.runner import Git
from ....state.timeline.merge import Conflict, apply_change
from ....state.timeline.versions import File
from ..cast.briefs import abridged
from ..cast.cast import Cast
from ..cast.patches import patch
from ..cast.plumbing import Plumbing
from ..cast.records import Task
from ..loadout.graph import passing_way, tools_of
from ..loadout.schema import AgentNode

_EARLIER, _THIS = "the earlier tasks", "this task"
_LONGEST_SIDE = 15_000


def with_markers(current: File, old: File, new: File, labels: tuple[str, str]) -> File | None:
    """The merge, with both sides of each conflict as git writes them. None unless all are text."""
    files = (current, old, new)
    if None in (current.data, new.data) or any(file.is_link or is_binary(file.data or b"") for file in files):
        return None
    with tempfile.TemporaryDirectory() as folder:
        paths = [os.path.join(folder, name) for name in ("current", "old", "new")]
        for path, file in zip(paths, files, strict=True):
            with open(path, "wb") as stream:
                stream.write(file.data or b"")
        names = [f"-L{label}" for label in (labels[0], "before", labels[1])]
        git = Git()
        # Its status is the number of conflicts.
        merged = subprocess.run(
            git.command(folder, "merge-file", "-p", "--diff3", *names, *paths), env=git.environment, capture_output=True
        )
    return current._replace(data=merged.stdout) if 0 <= merged.returncode < 128 else None


class _Merge(NamedTuple):
    tree: str
    conflicts: list[str]


def _merge(git: Plumbing, task: Task, into: str) -> _Merge:
    """Where markers cannot show a conflict, the task's side stands."""
    if into == task.base:
        return _Merge(task.result, [])
    earlier, entries, conflicts = git.differences(task.base, into), {}, []
    for path, (old, new) in git.differences(task.base, task.result).items():
        entries[path] = new
        if path in earlier and earlier[path].new != new:
            files = git.read(earlier[path].new), git.read(old), git.read(new)
            try:
                entries[path] = git.write(apply_change(*files))
            except Conflict:
                entries[path] = git.write(with_markers(*files, (_EARLIER, _THIS)) or files[-1])
                conflicts.append(path)
    with tempfile.TemporaryDirectory() as folder:
        scratch = git.with_index(os.path.join(folder, "index"))
        scratch.run("read-tree", into)
        scratch.set_entries(entries)
        tree = scratch.line("write-tree", "--missing-ok")
    # A file has taken the place of a folder, or the reverse.
    displaced = git.differences(into, tree).keys() - entries.keys()
    return _Merge(tree, sorted([*conflicts, *displaced]))


def _side(git: Plumbing, base: str, tree: str, paths: list[str]) -> str:
    changes = git.differences(base, tree)
    patches = (patch(path, *map(git.read, changes[path])) for path in paths if path in changes)
    return abridged("".join(patches), _LONGEST_SIDE)


def _still_marked(git: Plumbing, task: Task) -> list[str]:
    marker = f">>>>>>> {_THIS}".encode()
    entries = git.in_tree(task.result, task.conflicts)
    return [path for path, entry in entries.items() if marker in (git.read(entry).data or b"")]


def _builder(cast: Cast) -> str | None:
    loadout = cast.loadout
    for name, node in passing_way(loadout, cast.state.first_task_node).items():
        if isinstance(node, AgentNode) and cast.duty(name) == "build" and tools_of(loadout, name, node) == "coding":
            return name
    return None


def merge_task(cast: Cast, task: Task, may_go_back: bool) -> bool:
    """Returns whether it is over. Otherwise it has been started again, on top of the result so far."""
    git, whole = cast.grove.git, cast.state.whole
    marked, merge = _still_marked(git, task), _merge(git, task, whole.result)
    if (marked or merge.conflicts) and not may_go_back:
        cast.remark(f"The work of task {task.id} conflicts with earlier tasks, and is not in the result.")
        return True
    if marked:
        _send_back(cast, task, f"Conflict markers are still in {capped_list(marked, cap=50)}. Resolve them.")
        return False
    cast.artifacts.log("merge", task=task.folder, conflicts=merge.conflicts)
    if not merge.conflicts:
        whole.result, task.conflicts, task.conflict = merge.tree, [], ""
        return True
    names = capped_list(merge.conflicts, cap=50)
    cast.audience.tell(f"Task {task.id} conflicts with earlier tasks in {names}")
    explanation = (
        f"It conflicts with earlier tasks in {names}. Their work is now merged into your files. Where both changed the "
        "same lines, conflict markers show both sides; otherwise this task's side stands. Keep what each side meant, "
        f"and leave no marker.\n\nWhat the earlier tasks did:\n{_side(git, task.base, whole.result, merge.conflicts)}\n"
        f"What this task did:\n{_side(git, task.base, task.result, merge.conflicts)}"
    )
    # With only commands to do its work, it is done again from the start.
    task.base, task.result = whole.result, merge.tree if _builder(cast) else whole.result
    task.conflicts, task.runs = merge.conflicts, {}
    _send_back(cast, task, explanation)
    return False


def _send_back(cast: Cast, task: Task, explanation: str) -> None:
    task.status, task.node, task.conflict = "started", _builder(cast) or cast.state.first_task_node, explanation
