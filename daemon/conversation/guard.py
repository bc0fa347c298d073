"""A write may replace only what the model has seen or git has committed. Any other is blocked once."""

import os

from ...state.base.text import safe_line
from ...state.diffs import DiffLimits, capped_diff, is_binary
from ...state.protocol import Protection, ToolUse
from ...state.store.disk import OnDisk, read_from_disk
from ...state.store.memory import Seen
from ...state.store.records import PUT_BACK, FileChange, Step
from ...state.store.steps import changes_of, history_of
from ..stamps import CLOCK_SLACK_NS
from .contents import LARGEST_COMPARED
from .context import Context

_LIMITS = DiffLimits(lines=80, line_length=300, characters=12_000)
_ONCE = "This is not blocked twice for the same change."
_AFTER_DIFF = f"Keep what should stay, and write again or use edit. {_ONCE}"
_READ_IT = f"Read it, keep what should stay, and write again or use edit. {_ONCE}"
_CHANGES_SEARCHED = 20


def animate_refusal(context: Context, protection: Protection) -> str:
    name = file = protection.name
    cause = "is animate: only its maintainer may change it."
    if protection.is_marker:
        marker_folder, base = os.path.split(name)
        file = os.path.join(os.path.dirname(marker_folder), base)
        cause = "is the marker of an animate file: only that file's maintainer may change it."
    route = "Call the file_talk tool"
    if not protection.can_talk:
        route = f"The file_talk tool is off here, so run `{context.program} talk PATH --request TEXT --reason TEXT`"
    return f"{safe_line(name)} {cause} {route} with the path {safe_line(file)}, your request and your reason."


async def write_refusal(context: Context, tool: ToolUse) -> str:
    """Empty if the write may go ahead."""
    path, memory = tool.path, context.memory
    found, seen = read_from_disk(path, LARGEST_COMPARED), memory.seen.get(path)
    content = found.version.content
    # A script that reads, changes and writes a file erases nothing.
    if content == tool.digest or (tool.nested and memory.nested_reads.get(path) == content):
        return ""
    if seen and seen.content == content and seen.extent != "part":
        return ""
    shown = Seen(content, "warned", is_known=bool(seen and seen.is_known))
    if not found.version.exists:
        reason = _why_not_brought_back(context, path, seen)
    elif seen and seen.content != content:
        diff = await _diff(context, path, seen, found)
        reason = f"has changed since you last saw it. {f'The change:{diff}{_AFTER_DIFF}' if diff else _no_diff(found)}"
        shown = Seen(content) if diff else shown
    else:
        reason = await _why_not_replaced_unread(context, path, seen, found)
    if not reason:
        return ""
    memory.about_to_see[path] = shown
    return f"Not written: {context.scene.name(tool.alias or path)} {reason}"


def _no_diff(found: OnDisk) -> str:
    if found.data is None or is_binary(found.data):
        return f"It is too large or not text, so no diff is shown. {_ONCE}"
    return _READ_IT


async def _is_in_project(context: Context, path: str) -> bool:
    tree = context.scene.tree_of(path)
    if not tree:
        return False
    relative = path[len(tree.root) + 1 :]
    return relative in tree.dirty.files or await tree.is_tracked(relative)


async def _diff(context: Context, path: str, seen: Seen, found: OnDisk) -> str:
    """The only content that we volunteer: of a project file that is not ignored, and that the model has read."""
    if found.data is None or is_binary(found.data) or not seen.is_known or seen.extent == "warned":
        return ""
    tree, standing = context.scene.tree_of(path), context.standing(path)
    if not await _is_in_project(context, path):
        return ""
    before = await context.contents.find(tree, seen.content, standing.base if standing else "")
    if before is None or is_binary(before):
        return ""
    context.contents.hold(found.version.content, found.data)
    return f"\n{capped_diff(before, found.data, _LIMITS, context=2)}\n"


def _is_of_others(context: Context, step: Step) -> bool:
    return step.kind in PUT_BACK or not any(call.session in context.memory.sessions for call in step.calls)


async def _why_not_replaced_unread(context: Context, path: str, seen: Seen | None, found: OnDisk) -> str:
    if found.data is not None and not found.data.strip():
        return ""
    unread = "you have read only a part of it" if seen and seen.is_known else "you have not read it"
    is_older = found.changed_ns < context.memory.started - CLOCK_SLACK_NS and context.standing(path) is None
    for step, change in [] if is_older else history_of(context.store, path, _CHANGES_SEARCHED):
        is_recent = step.kind != "found" and step.time > context.memory.started
        if is_recent and _is_of_others(context, step) and not change.before.same_as(change.after):
            return f"was changed during this conversation, not by you, and {unread}. {_no_diff(found)}"
    tree = context.scene.tree_of(path)
    is_tracked = tree is not None and await tree.is_tracked(path[len(tree.root) + 1 :])
    if is_tracked and (seen.rest_was_clean if seen else context.standing(path) is None):
        return ""
    if not (tree or seen) and _was_clean_at_last_look(context, path, found):
        return ""
    holds = "holds text that git has not committed" if tree else "may hold text that is kept nowhere else"
    return f"{holds}, and {unread}. {_no_diff(found)}"


def _was_clean_at_last_look(context: Context, path: str, found: OnDisk) -> bool:
    """While git gives no answer, a file that nothing has touched is still as the record has it."""
    for tree in context.scene.late_trees:
        ledger, relative = context.recorder.ledger(tree.root), path.removeprefix(tree.root + "/")
        if tree.follows(relative) and relative not in ledger.files and relative not in tree.dirty.files:
            return found.changed_ns < ledger.checked_at - CLOCK_SLACK_NS
    return False


def _why_not_brought_back(context: Context, path: str, seen: Seen | None) -> str:
    advice = f"Write it again only if it should exist. {_ONCE}"
    history = history_of(context.store, path, 1)
    if not history or history[0][1].after.exists:
        # No tree follows it. Had a command of this conversation deleted it, it would be known as gone.
        return f"has been deleted or moved since you last saw it. {advice}" if seen and seen.content else ""
    step, change = history[0]
    is_mine = change.after.session in context.memory.sessions or (
        not _is_of_others(context, step) and change.before.session in context.memory.sessions
    )
    is_news = bool(seen and seen.content) or step.time > context.memory.started or not change.after.committed
    if is_mine or not is_news:
        return ""
    new_name = _renamed_to(context, step, change)
    what = f"was renamed to {context.scene.name(new_name)}" if new_name else "was deleted"
    return f"{what}{', not by you' if _is_of_others(context, step) else ' while one of your commands ran'}. {advice}"


def _renamed_to(context: Context, step: Step, gone: FileChange) -> str | None:
    added = (change for change in changes_of(context.store, step.id) if not change.before.exists)
    return next((change.path for change in added if change.after.content == gone.before.content), None)
