"""The steps, as a list and one by one."""

import os
import time
from typing import Literal

import msgspec

from ..base.errors import LookoutError
from ..base.paths import typed_command
from ..base.text import capped_list
from ..store.contents import is_kept
from ..store.ranges import WITHIN, within
from ..store.records import Author, Call, FileChange, Kind, Step, Version
from ..store.steps import changes_of
from .access import Timeline, is_named
from .lines import Line, file_diff, quoted, shortened
from .versions import NotKept, Versions, Wanted

_NO_LIMIT = -1
_KIND_TITLES = {"found": "uncommitted at the first look", "staged": "stood only in the index"}


class ListedFile(msgspec.Struct):
    path: str
    change: Literal["created", "modified", "deleted"]
    # Whether the version before the step can be put back: the store has it, or it was committed.
    kept: bool
    undone: bool


class ListedStep(msgspec.Struct):
    """What `--json` prints, and what the text is made from."""

    id: int
    # Seconds since the epoch.
    time: float
    root: str
    kind: Kind
    author: Author
    calls: list[Call]
    old_head: str | None
    head: str | None
    files: list[ListedFile]


def _step_numbers(timeline: Timeline, paths: list[str], most: int) -> list[int]:
    if paths:
        query = f"SELECT DISTINCT step FROM changes WHERE {WITHIN} ORDER BY step DESC LIMIT ?"
        keys = [within(path) for path in paths]
    else:
        has_files = "EXISTS (SELECT 1 FROM changes WHERE step = id)"
        query = f"SELECT id FROM steps WHERE root = ? AND {has_files} ORDER BY time DESC LIMIT ?"
        keys = [(os.fsencode(root),) for root in timeline.roots_here()]
    found = {number for key in keys for (number,) in timeline.store.sql.execute(query, (*key, most))}
    return sorted(found, reverse=True)


def _can_put_back(timeline: Timeline, version: Version) -> bool:
    return not version.exists or version.committed or is_kept(timeline.store, version.content)


def _named_changes(timeline: Timeline, step: Step, paths: list[str]) -> list[FileChange]:
    return [change for change in changes_of(timeline.store, step.id) if not paths or is_named(change.path, paths)]


def _listed(timeline: Timeline, step: Step, changes: list[FileChange]) -> ListedStep:
    rows = timeline.store.sql.execute("SELECT path FROM undone WHERE step = ? AND undone_by", (step.id,))
    undone = {os.fsdecode(path) for (path,) in rows}
    files = [
        ListedFile(
            change.path,
            "deleted" if not change.after.exists else "modified" if change.before.exists else "created",
            _can_put_back(timeline, change.before),
            change.path in undone,
        )
        for change in changes
    ]
    seconds = step.time / 1e9
    heads = step.old_head or None, step.head or None
    return ListedStep(step.id, seconds, step.root, step.kind, step.author, step.calls, *heads, files)


def list_steps(timeline: Timeline, names: list[str], limit: int) -> tuple[list[ListedStep], bool]:
    """Newest first, and whether there are more. A limit of 0 is none."""
    paths = timeline.locate(names)
    if not paths:
        timeline.bring_up_to_date(timeline.roots_here())
    numbers = _step_numbers(timeline, paths, limit + 1 if limit else _NO_LIMIT)
    steps = [timeline.step(number) for number in numbers[: limit or None]]
    return [_listed(timeline, step, _named_changes(timeline, step, paths)) for step in steps], len(numbers) > len(steps)


def _cause(step: ListedStep, room: int) -> str:
    if step.kind in _KIND_TITLES:
        return _KIND_TITLES[step.kind]
    if not step.calls:
        return "outside any tool" if step.kind == "change" else step.kind
    call = step.calls[0]
    is_command = call.tool in ("command", "other")
    tool = f"during {shortened(call.subject, room) or 'a command'}" if is_command else call.tool
    others = f" (+{len(step.calls) - 1})" if step.calls[1:] else ""
    if step.kind == "change":
        return tool + others
    return f"LOSS {tool}{others}" if step.kind == "loss" else f"{step.kind} by the agent"


def title(step: ListedStep, room: int = 40) -> str:
    """`room` is for the text of a command."""
    moment = time.localtime(step.time)
    when = time.strftime("%H:%M:%S" if moment[:3] == time.localtime()[:3] else "%b %d %H:%M", moment)
    state = " [undone]" if step.files and all(file.undone for file in step.files) else ""
    return f"{step.id}  {when}  {_cause(step, room)}{state}"


def file_names(timeline: Timeline, step: ListedStep, cap: int = 4) -> str:
    signs = {"created": "+", "deleted": "-", "modified": ""}
    names = [signs[file.change] + timeline.shown(file.path) for file in step.files[:cap]]
    return capped_list(names, len(step.files), cap)


def label(timeline: Timeline, step: ListedStep, width: int) -> str:
    """One line, for a picker."""
    text = f"{title(step, 24)}: {file_names(timeline, step)}"
    return text if len(text) <= width else f"{text[: width - 3]}..."


def why_empty(timeline: Timeline, names: list[str]) -> str:
    if not timeline.policy.is_on(timeline.cwd):
        return "The timeline is turned off here, in the settings."
    return f"No steps are recorded {f'for {capped_list(names)}' if names else 'here'}."


def step_lines(timeline: Timeline, steps: list[ListedStep]) -> list[Line]:
    """A prompt's text stands above its steps."""
    lines, prompt = [], ""
    for step in steps:
        call = step.calls[0] if step.calls else None
        if prompt != (prompt := call.prompt if call else ""):
            heading = f"Prompt {quoted(call.prompt_text, 68)}".strip() if call else "No prompt"
            lines.append(Line(heading, "heading"))
        lines.append(Line(title(step), "warning" if step.kind == "loss" else "plain"))
        lines.append(Line(f"{' ' * len(str(step.id))}  {file_names(timeline, step)}", "muted"))
    return lines


def show_step(timeline: Timeline, number: int, names: list[str]) -> list[Line]:
    step = timeline.step(number)
    changes = _named_changes(timeline, step, [timeline.resolve(name) for name in names])
    if names and not changes:
        remedy = f"`{typed_command()} timeline show {number}` shows what it changed."
        raise LookoutError(f"Step {number} did not change {capped_list(names)}.", remedy, "no version")
    lines = [Line(f"Step {title(_listed(timeline, step, changes))}", "heading")]
    for call in step.calls:
        lines += [Line(f"Prompt: {shortened(call.prompt_text, 200)}", "muted")] if call.prompt_text else []
    if step.head != step.old_head and step.head and step.old_head:
        lines.append(Line(f"HEAD moved from {step.old_head[:8]} to {step.head[:8]}.", "muted"))
    ends = (Wanted(step.root, change.path, version) for change in changes for version in (change.before, change.after))
    versions = Versions(timeline.store, ends)
    for change in changes:
        name = timeline.shown(change.path)
        lines.append(Line(""))
        try:
            before, after = (versions.read(step.root, change.path, end) for end in (change.before, change.after))
            lines += file_diff(name, before, after)
        except NotKept as reason:
            lines.append(Line(f"{name}: no diff, {reason}", "warning"))
    return lines
