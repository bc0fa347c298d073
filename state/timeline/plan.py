"""What a restore, undo or redo is going to do to each file."""

import os
import stat
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from ..store.records import LARGEST_KEPT, Version
from .access import Timeline
from .merge import Conflict
from .versions import File, NotKept, committed_blob
from .working_tree import obstacle, read_in_tree


@dataclass
class Replacement:
    root: str
    path: str
    current: File
    # As it is recorded. A committed one could not be kept, and need not be.
    version: Version
    target: File
    # The steps whose change of this file counts as undone, or as redone, afterwards.
    reverses: list[int]
    # Later edits were merged in.
    is_merged: bool = False
    # It changed only while a command ran, so anybody may have changed it.
    is_uncertain: bool = False


@dataclass
class Skipped:
    path: str
    reverses: list[int]
    reason: str = ""
    # For a conflict: the step before which the file was wholly as it is wanted, if there is one.
    whole_before: int = 0


@dataclass
class Plan:
    kind: Literal["restore", "undo", "redo"]
    # What is put back, to follow the verb in a sentence. Safe to show.
    subject: str
    prompts: list[str] = field(default_factory=list)
    replacements: list[Replacement] = field(default_factory=list)
    # These need no change.
    settled: list[Skipped] = field(default_factory=list)
    # These stay on purpose.
    left_alone: list[Skipped] = field(default_factory=list)
    # These cannot be put back. The rest is, and the command fails.
    impossible: list[Skipped] = field(default_factory=list)
    # With any of these, nothing is changed.
    conflicts: list[Skipped] = field(default_factory=list)
    obstacles: list[Skipped] = field(default_factory=list)
    # Sentences that hold before and after. Safe to show.
    remarks: list[str] = field(default_factory=list)

    @property
    def is_blocked(self) -> bool:
        return bool(self.conflicts or self.obstacles)

    def spare(self, paths: set[str]) -> None:
        spared = [item for item in self.replacements if item.path in paths]
        self.left_alone += [Skipped(item.path, item.reverses, "as you chose") for item in spared]
        self.replacements = [item for item in self.replacements if item.path not in paths]


def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


def _with_whole_mode(target: File, current: File) -> File:
    """Git knows only the executable bit. The others are those of the file that is there, or the umask's."""
    if target.data is None or target.is_link or not target.has_gits_mode:
        return target
    is_there = current.data is not None and not current.is_link
    bits = stat.S_IMODE(current.mode) if is_there else 0o666 & ~_umask()
    if (bits ^ target.mode) & stat.S_IXUSR:
        bits = bits | (bits & 0o444) >> 2 if target.mode & stat.S_IXUSR else bits & ~0o111
    return File(target.data, stat.S_IFREG | bits)


def _current(timeline: Timeline, root: str, path: str) -> tuple[File, Version]:
    """Raises NotKept unless the store or git can give it back later."""
    if path.endswith("/"):
        raise NotKept("the folder is too large to keep")
    version, data, _ = read_in_tree(root, path)
    if not version.exists or (data is not None and timeline.policy.keeps(root, path)):
        return File(data, version.mode, signature=version.signature), version
    if blob := committed_blob(root, path):
        version, data, _ = read_in_tree(root, path, sys.maxsize)
        return File(data, version.mode), msgspec.structs.replace(version, content=blob, committed=True)
    if data is not None:
        raise NotKept("your settings do not let what is there now be kept")
    raise NotKept(f"what is there now {'is too large to keep' if version.size > LARGEST_KEPT else 'cannot be read'}")


def plan_file(
    timeline: Timeline,
    plan: Plan,
    root: str,
    path: str,
    target_of: Callable[[File], File],
    reverses: Sequence[int] = (),
) -> Replacement | None:
    """Adds a file to the list in which it belongs. `target_of` is given what is there now."""
    steps = list(reverses)
    try:
        current, version = _current(timeline, root, path)
        target = _with_whole_mode(target_of(current), current)
    except NotKept as reason:
        plan.impossible.append(Skipped(path, steps, str(reason)))
        return None
    except Conflict as reason:
        plan.conflicts.append(Skipped(path, steps, str(reason)))
        return None
    if target.same_as(current):
        plan.settled.append(Skipped(path, steps))
        return None
    plan.replacements.append(Replacement(root, path, current, version, target, steps))
    return plan.replacements[-1]


def find_obstacles(timeline: Timeline, plan: Plan) -> Plan:
    """The last step of planning."""
    deleted = {item.path for item in plan.replacements if item.target.data is None}
    written = {item.path for item in plan.replacements} - deleted
    for item in plan.replacements:
        found = obstacle(item.root, item.path, deleted)
        if not found and item.path in written and os.path.dirname(item.path) in written:
            found = os.path.dirname(item.path), "would be both a file and a folder"
        if found:
            culprit, trouble = found
            name = "it" if culprit == item.path else timeline.shown(culprit)
            plan.obstacles.append(Skipped(item.path, item.reverses, f"{name} {trouble}"))
    return plan
