"""Brings an isolated cast's result to the user's tree, by a three-way merge that is recorded as the cast's work."""

import os
from functools import partial

from ....state.base.interrupts import uninterrupted
from ....state.base.text import capped_list, counted, safe_line
from ....state.protocol import ToolUse
from ....state.timeline.access import Timeline, open_timeline
from ....state.timeline.merge import Conflict, apply_change
from ....state.timeline.plan import Plan, Replacement, find_obstacles, plan_file
from ....state.timeline.put_back import taking_turn
from ....state.timeline.versions import File
from ....state.timeline.working_tree import delete_file, read_in_tree, write_file
from ..cast.artifacts import UNAPPLIED
from ..cast.cast import Cast
from ..cast.plumbing import SUBMODULE, EntryChange
from ..cast.reading import Activity
from ..cast.stop import Stop
from .merging import with_markers


def apply_result(cast: Cast, despite_conflicts: bool = False) -> bool:
    """Returns whether all of it went in cleanly. Afterwards the cast goes on in the user's tree."""
    state, root = cast.state, cast.site.root
    cast.show_activity(state.whole, "applying the result to your files")
    cast.home.reporter.require_record()
    application = _Application(cast, despite_conflicts)
    with open_timeline(root, "", lambda _: None) as timeline, taking_turn(timeline):
        plan = application.plan(timeline)
        blocked = sorted(os.path.relpath(item.path, root) for item in plan.conflicts + plan.obstacles + plan.impossible)
        if blocked and not despite_conflicts:
            raise Stop(f"The result cannot be merged with your files, which stay as they are: {_names(blocked)}")
        items = [item for item in plan.replacements if os.path.relpath(item.path, root) not in blocked]
        tool = ToolUse("other", command="applying the cast's result", files=[item.path for item in items])
        with uninterrupted():
            if items:
                with cast.home.reporting(tool, Activity(state.whole.folder)):
                    _write(timeline, items)
            application.set_aside(blocked, _scratch(timeline))
            state.is_isolated = False
            cast.save()
    cast.artifacts.log("apply", files=len(items), marked=application.marked, set_aside=blocked)
    cast.remark(f"Applied the result to {counted(len(items), 'file')} of yours.")
    if application.marked:
        cast.remark(f"Resolve the conflict markers in: {_names(application.marked)}")
    if blocked:
        folder = safe_line(cast.artifacts.path(UNAPPLIED))
        cast.remark(f"Not applied: {_names(blocked)}\n  Unless the cast deleted them, its versions are in {folder}")
    return not (blocked or application.marked)


def _names(paths: list[str]) -> str:
    return capped_list(paths, cap=20)


def _scratch(timeline: Timeline) -> str:
    return os.path.dirname(timeline.store.file)


class _Application:
    def __init__(self, cast: Cast, marks_conflicts: bool) -> None:
        self._cast, self._git, self._marks_conflicts = cast, cast.grove.git, marks_conflicts
        changes = self._git.differences(cast.state.whole.base, cast.state.whole.result)
        self._changes = {
            path: ends for path, ends in changes.items() if SUBMODULE not in (ends.old.mode, ends.new.mode)
        }
        self.marked: list[str] = []

    def plan(self, timeline: Timeline) -> Plan:
        root, plan = self._cast.site.root, Plan("redo", "the cast's result")
        for path, change in self._changes.items():
            plan_file(timeline, plan, root, f"{root}/{path}", partial(self._merged, path, change))
        return find_obstacles(timeline, plan)

    def _merged(self, path: str, change: EntryChange, current: File) -> File:
        git = self._git
        old, new = (git.read(entry, path) for entry in change)
        # The user's file need not have the line ends that a checkout would give it.
        if not current.same_content(old) and git.write(current, path, is_stored=False).blob == change.old.blob:
            old = old._replace(data=current.data)
        try:
            return apply_change(current, old, new)
        except Conflict:
            marked = with_markers(current, old, new, ("yours", "the cast")) if self._marks_conflicts else None
            if not marked:
                raise
            self.marked.append(path)
            return marked

    def set_aside(self, paths: list[str], scratch: str) -> None:
        folder = self._cast.artifacts.path(UNAPPLIED)
        for path in paths:
            if (new := self._changes[path].new).blob:
                write_file(folder, f"{folder}/{path}", self._git.read(new, path), scratch)


def _write(timeline: Timeline, items: list[Replacement]) -> None:
    """Deletions come first, since they may make way. If it stops half way, a resume finds those files done."""
    for item in sorted(items, key=lambda item: item.target.data is not None):
        if read_in_tree(item.root, item.path, 0).version.signature != item.version.signature:
            raise Stop(f"{timeline.shown(item.path)} changed just as the result was being applied.")
        if item.target.data is None:
            delete_file(item.root, item.path, os.getcwd())
        else:
            write_file(item.root, item.path, item.target, _scratch(timeline))
