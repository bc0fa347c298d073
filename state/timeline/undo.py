"""Plans an undo or a redo: recorded changes, reversed or repeated on the files as they are now."""

import os
import time
from dataclasses import dataclass, field
from functools import partial

from ..base.errors import LookoutError
from ..base.paths import is_within, typed_command
from ..base.text import capped_list, counted, safe_line
from ..store.baselines import UNKNOWN_HEAD, read_mark
from ..store.records import FileChange, Version
from ..store.steps import changes_of, select_steps
from .access import Timeline, is_named
from .commits import History
from .lines import quoted
from .merge import apply_change
from .new_files import Start, new_files_to_keep
from .plan import Plan, Skipped, find_obstacles, plan_file
from .prompts import PromptStep, Search, calls_of, steps_of, work_of
from .versions import File, Versions, Wanted


@dataclass
class _Trail:
    """One file's way through the steps, oldest first."""

    root: str
    path: str
    steps: list[int] = field(default_factory=list)
    # Changes that follow on from each other are joined, so the versions between them are not needed.
    changes: list[FileChange] = field(default_factory=list)
    is_shared: bool = False
    is_uncertain: bool = True
    first_step: int = 0
    # The content with which it came from elsewhere.
    moved_in: str = ""
    # The uncommitted contents that these steps replaced.
    replaced: set[str] = field(default_factory=set)

    def add(self, change: FileChange) -> None:
        if not self.changes and change.after.inherited == change.after.content:
            self.moved_in = change.after.content
        if not change.before.committed:
            self.replaced.add(change.before.content)
        if self.changes and _follows(self.changes[-1].after, change.before):
            change = FileChange(self.path, self.changes.pop().before, change.after)
        self.changes.append(change)

    def is_resumed_by(self, swap: FileChange) -> bool:
        """Its edits were committed and left on another branch, and a merge or a switch has brought them back."""
        return swap.after.content in self.replaced and self.changes[-1].after.same_as(swap.before)

    @property
    def start(self) -> Start:
        return Start(self.root, self.path, self.changes[0].before, self.moved_in)

    @property
    def leads_nowhere(self) -> bool:
        return all(_follows(change.before, change.after) for change in self.changes)


def _follows(earlier: Version, later: Version) -> bool:
    return earlier.same_as(later) and earlier.mode == later.mode


def _trails(work: list[PromptStep], prompts: list[str], histories: dict[str, History]) -> list[_Trail]:
    trails: dict[str, _Trail] = {}
    for step, changes in work:
        history = histories.setdefault(step.root, History(step.root))
        edits_by_path = history.edits_in(step, changes)
        for change in changes:
            trail = trails.setdefault(change.path, _Trail(step.root, change.path, first_step=step.id))
            edits = edits_by_path[change.path] or ([change] if trail.is_resumed_by(change) else [])
            trail.steps.append(step.id)
            trail.is_shared |= any(call.prompt not in prompts for call in step.calls)
            trail.is_uncertain &= step.author == "concurrent"
            for edit in edits:
                trail.add(edit)
    return [trails[path] for path in sorted(trails)]


def _plan_trails(timeline: Timeline, plan: Plan, trails: list[_Trail], backwards: bool) -> Plan:
    ends = ((trail, version) for trail in trails for c in trail.changes for version in (c.before, c.after))
    versions = Versions(timeline.store, (Wanted(trail.root, trail.path, version) for trail, version in ends))
    merged = set()

    def replay(trail: _Trail, current: File) -> File:
        read = partial(versions.read, trail.root, trail.path)
        moves = [(c.after, c.before) for c in reversed(trail.changes)]
        moves = moves if backwards else [(c.before, c.after) for c in trail.changes]
        goal = read(moves[-1][1])
        if current.same_as(goal):
            return current
        for old, new in moves:
            # What is on disk needs no copy, which the version that a tool left may lack.
            start = current._replace(mode=old.mode) if current.is_version(old) else read(old)
            current = apply_change(current, start, read(new))
        if not current.same_content(goal):
            merged.add(trail.path)
        return current

    for trail in trails:
        if trail.leads_nowhere:
            plan.settled.append(Skipped(trail.path, trail.steps))
        elif item := plan_file(timeline, plan, trail.root, trail.path, partial(replay, trail), trail.steps):
            item.is_merged, item.is_uncertain = trail.path in merged, trail.is_uncertain and plan.kind == "undo"
    first_steps = {trail.path: trail.first_step for trail in trails if backwards}
    for conflict in plan.conflicts:
        conflict.whole_before = first_steps.get(conflict.path, 0)
    return find_obstacles(timeline, plan)


def _subject(work: list[PromptStep], prompts: list[str]) -> str:
    calls = calls_of(work, prompts)
    if len(calls) > 1:
        return f"{len(calls)} prompts" + (f", from {quoted(calls[0].prompt_text)} on" if calls[0].prompt_text else "")
    return f"the prompt {quoted(calls[0].prompt_text)}" if calls and calls[0].prompt_text else "one prompt"


def _head_remarks(timeline: Timeline, work: list[PromptStep], histories: dict[str, History]) -> list[str]:
    remarks = []
    # The step of an ignored file does not say where HEAD was.
    steps = [step for step, changes in work if not changes[0].before.ignored]
    for root, first in {step.root: step for step in reversed(steps)}.items():
        mark = read_mark(timeline.store, root)
        if not mark or not mark.head or first.old_head in (mark.head, UNKNOWN_HEAD):
            continue
        commits = histories.setdefault(root, History(root)).commits(first.old_head, mark.head, time.time_ns())
        place = "" if is_within(timeline.cwd, root) else f" in {timeline.shown(root)}"
        names = capped_list([f"{commit.id[:8]} {quoted(commit.subject)}".strip() for commit in commits], cap=3)
        if len(commits) == 1:
            remarks.append(f"The commit stays{place}: {names}. Undo changes only the files.")
        elif commits:
            remarks.append(f"The commits stay{place}: {names}. Undo changes only the files.")
        else:
            remarks.append(f"HEAD has moved{place}, and stays at {mark.head[:8]}.")
    return remarks


def plan_undo_of(timeline: Timeline, prompts: list[str], paths: list[str]) -> Plan:
    """Of only `paths`, if there are any."""
    timeline.bring_up_to_date({step.root for step in steps_of(timeline.store, prompts)})
    work, histories = work_of(timeline.store, prompts), {}
    plan = Plan("undo", _subject(work, prompts), prompts)
    all_trails = _trails(work, prompts, histories)
    trails = [trail for trail in all_trails if not paths or is_named(trail.path, paths)]
    undone, to_keep = [], new_files_to_keep(timeline, [trail.start for trail in all_trails if trail.changes])
    for trail in trails:
        if trail.is_shared and trail.path not in paths:
            reason = "another agent's command ran at the same time; name it to undo it"
            plan.left_alone.append(Skipped(trail.path, trail.steps, reason))
        elif trail.path in to_keep and trail.path not in paths:
            plan.left_alone.append(Skipped(trail.path, trail.steps, to_keep[trail.path]))
        else:
            undone.append(trail)
    plan.remarks = _head_remarks(timeline, work, histories)
    if swapped := sum(not trail.changes for trail in trails):
        plan.remarks.append(f"Not undone: {counted(swapped, 'file')} that git only swapped as HEAD moved.")
    if untouched := [path for path in paths if not any(is_within(trail.path, path) for trail in trails)]:
        plan.remarks.append(f"That prompt left no change in {capped_list([*map(timeline.shown, untouched)])}.")
    return _plan_trails(timeline, plan, undone, backwards=True)


def _cancels_out(timeline: Timeline, prompt: str, paths: list[str]) -> bool:
    """Such as a test run's temporary files, which are recorded only if a quiet moment falls among them."""
    trails: dict[str, _Trail] = {}
    for step, changes in work_of(timeline.store, [prompt]):
        for change in changes:
            if not paths or is_named(change.path, paths):
                trails.setdefault(change.path, _Trail(step.root, change.path)).add(change)
    return all(trail.leads_nowhere for trail in trails.values())


def plan_undo(timeline: Timeline, names: list[str], inherited: list[str] | None = None) -> Plan:
    paths = timeline.locate(names)
    timeline.bring_up_to_date(timeline.roots_here())
    for prompt in Search(timeline, paths, inherited or []):
        if not _cancels_out(timeline, prompt, paths):
            return plan_undo_of(timeline, [prompt], paths)
    whose = "this conversation's tools" if timeline.session else "an agent's tools"
    where = f"in {safe_line(', '.join(names))}" if names else "" if timeline.session else "here"
    cause = f"Nothing to undo: no change by {whose} is left {where}".strip() + "."
    raise LookoutError(cause, f"`{typed_command()} timeline` lists the steps.", "nothing to undo")


def plan_redo_of(timeline: Timeline, prompts: list[str]) -> Plan:
    """Makes their undone changes again, whichever undo took them back."""
    timeline.bring_up_to_date({step.root for step in steps_of(timeline.store, prompts)})
    work = work_of(timeline.store, prompts, undone=True)
    plan = Plan("redo", _subject(work, prompts), prompts)
    return _plan_trails(timeline, plan, _trails(work, prompts, {}), backwards=False)


def _latest_batch(timeline: Timeline, inherited: list[str]) -> int | None:
    roots = [os.fsencode(root) for root in timeline.roots_here()]
    query = """
        SELECT DISTINCT batch, root, session, prompt FROM undone CROSS JOIN steps ON steps.id = undone_by
        CROSS JOIN calls ON calls.step = undone.step ORDER BY batch DESC
    """
    for batch, root, session, prompt in timeline.store.sql.execute(query).fetchall():
        if (session == timeline.session or prompt in inherited) if timeline.session else root in roots:
            return batch
    return None


def plan_redo(timeline: Timeline, inherited: list[str] | None = None) -> Plan:
    """Takes back the latest undo that has not been."""
    store, batch = timeline.store, _latest_batch(timeline, inherited or [])
    if not batch:
        where = "in this conversation" if timeline.session else "here"
        raise LookoutError(f"Nothing to redo: no undo is left {where}.", "", "nothing to redo")
    reversed_steps: dict[str, list[int]] = {}
    for step, path in store.sql.execute("SELECT step, path FROM undone WHERE batch = ?", (batch,)):
        reversed_steps.setdefault(os.fsdecode(path), []).append(step)
    undos = select_steps(store, "WHERE id IN (SELECT undone_by FROM undone WHERE batch = ?)", batch)
    timeline.bring_up_to_date(step.root for step in undos)
    originals = select_steps(store, "WHERE id IN (SELECT step FROM undone WHERE batch = ?) ORDER BY id", batch)
    prompts = [call.prompt for step in originals for call in step.calls]
    plan = Plan("redo", _subject([PromptStep(step, []) for step in originals], prompts))
    trails = [
        _Trail(step.root, change.path, reversed_steps.pop(change.path), [change], first_step=step.id)
        for step in undos
        for change in changes_of(store, step.id)
        if change.path in reversed_steps
    ]
    plan.settled = [Skipped(path, steps) for path, steps in reversed_steps.items()]
    return _plan_trails(timeline, plan, trails, backwards=True)
