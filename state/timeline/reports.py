"""Says what a plan will do, what it did, or why it cannot."""

import os
import shlex

from ..base.paths import typed_command
from ..base.text import safe_line
from .access import Timeline
from .lines import Line, Style, file_diff
from .plan import Plan, Replacement, Skipped

_DONE = {"restore": "Restored", "undo": "Undid", "redo": "Redid"}
# The model reads this too, and a command can change thousands of files.
_MOST_LISTED = 40


def _listed(heading: str, entries: list[str], most: int | None, style: Style = "heading") -> list[Line]:
    lines = [Line(f"  {entry}") for entry in entries[:most]]
    if left_out := len(entries) - len(lines):
        lines.append(Line(f"  and {left_out} more", "muted"))
    return [Line(heading, style), *lines] if entries else []


def _entry(timeline: Timeline, item: Replacement) -> str:
    action = "delete" if item.target.data is None else "create" if item.current.data is None else "change"
    return f"{action}  {timeline.shown(item.path)}{' (later edits stay)' if item.is_merged else ''}"


def _skipped(timeline: Timeline, heading: str, items: list[Skipped], most: int | None) -> list[Line]:
    return _listed(heading, [f"{timeline.shown(item.path)}: {item.reason}" for item in items], most, "warning")


def _files(timeline: Timeline, plan: Plan, heading: str, most: int | None) -> list[Line]:
    certain = [_entry(timeline, item) for item in plan.replacements if not item.is_uncertain]
    uncertain = [_entry(timeline, item) for item in plan.replacements if item.is_uncertain]
    return [
        *(_listed(heading, certain, most) or [Line(heading, "heading")]),
        *_listed("Changed only while a command ran, so these could be yours:", uncertain, most, "warning"),
        *_skipped(timeline, "Left alone:", plan.left_alone, most),
        *_skipped(timeline, "Cannot be put back:", plan.impossible, most),
        *map(Line, plan.remarks),
    ]


def _nothing_to_change(plan: Plan) -> str:
    if plan.kind != "restore":
        return f"{plan.kind.capitalize()}ing {plan.subject} changes no file."
    return "Nothing was restored." if plan.impossible else "Nothing to restore: the files are like that already."


def preview(timeline: Timeline, plan: Plan) -> list[Line]:
    heading = f"Would {plan.kind} {plan.subject}:" if plan.replacements else _nothing_to_change(plan)
    return _files(timeline, plan, heading, None)


def preview_diff(timeline: Timeline, plan: Plan) -> list[Line]:
    diffs = (file_diff(timeline.shown(item.path), item.current, item.target) for item in plan.replacements)
    return [line for diff in diffs for line in (Line(""), *diff)]


def outcome(timeline: Timeline, plan: Plan, steps: list[int], prefix: str = "pi-lookout ") -> list[Line]:
    """`prefix` makes a command's name into what the reader would type."""
    heading = f"{_DONE[plan.kind]} {plan.subject}:" if steps else _nothing_to_change(plan)
    lines = _files(timeline, plan, heading, _MOST_LISTED)
    if plan.kind == "undo" and steps:
        lines.append(Line(f"`{prefix}redo` takes this back, and `{prefix}undo` goes further back.", "muted"))
    elif plan.kind == "undo":
        lines.append(Line(f"`{prefix}undo` now goes further back.", "muted"))
    elif plan.kind == "restore" and steps:
        commands = " and ".join(f"`{typed_command()} restore --before {step}`" for step in steps)
        lines.append(Line(f"To take this back: {commands}", "muted"))
    return lines


def _argument(timeline: Timeline, path: str) -> str:
    """For a command that works as printed, where the name can be printed at all."""
    name = os.path.relpath(path, timeline.cwd)
    return "PATH" if safe_line(name) != name else shlex.quote(f"./{name}" if name[0] == "-" else name)


def refusal(timeline: Timeline, plan: Plan, prefix: str = "pi-lookout ") -> list[Line]:
    lines = [Line(f"Cannot {plan.kind} {plan.subject}. Nothing was changed.", "heading")]
    lines += _skipped(timeline, "In conflict with later changes:", plan.conflicts, _MOST_LISTED)
    lines += _skipped(timeline, "In the way, to be moved or mended first:", plan.obstacles, _MOST_LISTED)
    if plan.kind == "undo" and len(plan.replacements) > len(plan.obstacles):
        lines.append(Line(f"`{prefix}undo PATH...` undoes only the files that you name.", "muted"))
    if plan.conflicts and (first := plan.conflicts[0]).whole_before:
        command = f"{typed_command()} restore --before {first.whole_before} {_argument(timeline, first.path)}"
        lines.append(Line("To replace a file whole (its later changes stay in the timeline):", "muted"))
        lines.append(Line(f"  {command}"))
    return lines
