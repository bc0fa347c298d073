"""Follows what the model has seen of each file. An edit adds only its own change, and a partial read adds nothing."""

import os
import stat

from msgspec.structs import replace

from ...state.protocol import ToolUse
from ...state.rules.shell.places import named_paths
from ...state.store.disk import OnDisk, read_from_disk
from ...state.store.memory import Seen
from ...state.store.presences import Claim
from ...state.store.records import content_id, unread_id
from ..stamps import CLOCK_SLACK_NS
from .claims import with_edits
from .contents import LARGEST_COMPARED
from .context import Context
from .polling import poll_if_unfollowed

_MOST_SEEN = 5000
_MOST_FILES_SHOWN = 20


def look_at(context: Context, path: str) -> OnDisk:
    found = read_from_disk(path, LARGEST_COMPARED)
    context.contents.hold(found.version.content, found.data)
    return found


def recall_earlier(context: Context, tools: list[ToolUse]) -> None:
    """Rebuilds a lost memory from the session. After an edit or a part, only that it was touched is known."""
    for tool in tools:
        is_exact = tool.digest and (tool.kind == "write" or tool.whole)
        context.memory.seen[tool.path] = Seen(tool.digest) if is_exact else Seen(unread_id(""), "part", False)


def note_finished(context: Context, claims: tuple[Claim, ...]) -> None:
    """What a call changed is known at once. What it showed is seen only with the next request."""
    by_id = {claim.call.id: claim for claim in claims}
    edited_from: dict[str, str] = {}
    for tool in context.turn.tools:
        if tool.reported or (tool.failed and not tool.is_command):
            continue
        if tool.kind == "read":
            _after_read(context, tool)
        elif tool.kind == "write":
            _after_write(context, tool)
        elif tool.kind == "edit":
            _after_edit(context, tool, by_id.get(context.call_id(tool.id)), edited_from)
        elif tool.is_command and not tool.nested:
            _after_command(context, tool)
        if tool.path and tool.kind != "talk":
            context.memory.named.pop(tool.path, None)
            poll_if_unfollowed(context, tool.path)


def see_results(context: Context) -> None:
    memory = context.memory
    for path, seen in memory.about_to_see.items():
        memory.seen[path] = seen
        memory.named.pop(path, None)
        poll_if_unfollowed(context, path)
    memory.about_to_see, memory.nested_reads = {}, {}
    while len(memory.seen) > _MOST_SEEN:
        del memory.seen[next(iter(memory.seen))]


def _after_read(context: Context, tool: ToolUse) -> None:
    memory, content = context.memory, _content_read(context, tool)
    if tool.whole and not tool.nested:
        memory.about_to_see[tool.path] = Seen(content)
        return
    if tool.whole:
        memory.nested_reads[tool.path] = content
    if (seen := memory.seen.get(tool.path)) and seen.extent != "warned":
        memory.seen[tool.path] = replace(seen, is_known=seen.is_known or not tool.nested)
    else:
        memory.seen[tool.path] = Seen(content, "part", not tool.nested, context.standing(tool.path) is None)


def _content_read(context: Context, tool: ToolUse) -> str:
    if tool.whole and tool.exact:
        _hold_later(context, tool.path)
        return tool.digest
    # If it changed during or after the read, only the result says what the model saw.
    found = look_at(context, tool.path)
    is_steady = found.version.exists and found.changed_ns < tool.started * 1e6 - CLOCK_SLACK_NS
    is_text = found.data is not None and _is_utf8(found.data)
    is_as_read = is_steady or (not is_text and found.version.signature == tool.signature)
    return found.version.content if is_as_read or not tool.whole else tool.digest


def _hold_later(context: Context, path: str) -> None:
    """For a later diff, which would otherwise have to ask git."""
    context.recorder.storage.later(lambda _: look_at(context, path))


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _after_write(context: Context, tool: ToolUse) -> None:
    memory, content = context.memory, tool.digest
    if not tool.exact and (found := look_at(context, tool.path).version).signature == tool.signature:
        content = found.content
    seen = memory.seen.get(tool.path)
    if known := memory.nested_reads.get(tool.path) or (seen.content if seen and seen.extent == "whole" else ""):
        memory.wrote_over.setdefault(tool.path, known)
    memory.seen[tool.path] = Seen(content)
    memory.about_to_see.pop(tool.path, None)
    memory.nested_reads.pop(tool.path, None)


def before_edit(context: Context, claim: Claim, path: str) -> None:
    if path not in context.memory.seen:
        context.memory.seen[path] = Seen(claim.before, "part", False, context.standing(path) is None)


def _after_edit(context: Context, tool: ToolUse, claim: Claim | None, edited_from: dict[str, str]) -> None:
    """`edited_from`: sibling edits all start from one content, though the first has moved the model's view on."""
    memory, path = context.memory, tool.path
    memory.nested_reads.pop(path, None)
    seen = memory.about_to_see.pop(path, None) or memory.seen.get(path)
    if not seen:
        return
    if claim and claim.before in (seen.content, edited_from.get(path)):
        edited_from[path], content = claim.before, claim.files[path]
        if not content and (found := look_at(context, path).version).signature == tool.signature:
            content = found.content
    else:
        result = with_edits(context.contents.at_hand(seen.content), tool.edits)
        content = "" if result is None else content_id(result)
        context.contents.hold(content, result)
    memory.seen[path] = replace(seen, content=content or seen.content)


def _after_command(context: Context, tool: ToolUse) -> None:
    """The model has seen a file whose whole text stands in the command or in its output."""
    paths = [*context.memory.nested_reads]
    if tool.kind == "command":
        paths += named_paths(tool.command, context.scene.cwd)[:_MOST_FILES_SHOWN]
    longest = 4 * max(len(tool.output), len(tool.command))
    for path in filter(lambda path: _is_file_of_at_most(path, longest), paths):
        path = os.path.realpath(path)
        found = look_at(context, path)
        text = (found.data or b"").decode(errors="replace").strip()
        if text and (_shows(tool.output, text) or _shows(tool.command, text)):
            context.memory.about_to_see[path] = Seen(found.version.content)


def _is_file_of_at_most(path: str, size: int) -> bool:
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(info.st_mode) and info.st_size <= size


def _shows(output: str, text: str) -> bool:
    """On lines of its own, or as a JSON string. A short text may stand inside any other by chance."""
    quoted = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\t", "\\t")
    is_on_own_lines = f"\n{text}\n" in f"\n{output.strip()}\n"
    return is_on_own_lines or ("\n" in text and (text in output or quoted in output))
