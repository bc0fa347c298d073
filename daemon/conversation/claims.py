"""Tells the record what this conversation's tools may change, and until when."""

from msgspec.structs import replace

from ...state.base.paths import is_within
from ...state.markers import marker_of
from ...state.protocol import Edit, ToolUse
from ...state.rules.shell.places import folders_entered, may_change_files, written_paths
from ...state.store.disk import read_from_disk
from ...state.store.presences import MINUTE_NS, Claim, Presence
from ...state.store.records import content_id
from .contents import LARGEST_COMPARED
from .context import Context
from .scene import real_path


def with_edits(data: bytes | None, edits: list[Edit]) -> bytes | None:
    """None unless each edit matches exactly once. Agents differ in what they do with carriage returns."""
    if data is None or not edits:
        return None
    pairs = [(edit.old.encode(errors="replace"), edit.new.encode(errors="replace")) for edit in edits]
    if any(data.count(old) != 1 for old, _ in pairs):
        return None
    for at, old, new in sorted(((data.index(old), old, new) for old, new in pairs), reverse=True):
        data = data[:at] + new + data[at + len(old) :]
    return None if b"\r" in data else data


def claim_for(context: Context, tool: ToolUse, others: tuple[Claim, ...] = ()) -> Claim:
    """For a call that is about to run."""
    roots = tuple(context.scene.trees)
    claim = _edits_claim(context, tool, others) if tool.kind == "edit" else _plain_claim(context, tool, roots)
    return replace(claim, roots=roots) if tool.open_ended else claim


def _edits_claim(context: Context, tool: ToolUse, others: tuple[Claim, ...]) -> Claim:
    found = read_from_disk(tool.path, LARGEST_COMPARED)
    data = found.data
    # Sibling edits of one file run in their order.
    if siblings := [claim for claim in others if tool.path in claim.files and not claim.ended]:
        data = context.contents.at_hand(siblings[-1].files[tool.path])
    result = with_edits(data, tool.edits)
    expected = "" if result is None else content_id(result)
    context.contents.hold(expected, result)
    return Claim(context.call_of(tool), tool.started, files={tool.path: expected}, before=found.version.content)


def _plain_claim(context: Context, tool: ToolUse, roots: tuple[str, ...]) -> Claim:
    call, cwd = context.call_of(tool), context.scene.cwd
    if tool.kind == "talk":
        return Claim(call, tool.started, files=dict.fromkeys((tool.path, marker_of(tool.path)), ""))
    if not tool.is_command:
        return Claim(call, tool.started, files={tool.path: tool.digest})
    if tool.files:
        return Claim(call, tool.started, files=dict.fromkeys(tool.files, ""))
    if tool.kind == "other":
        return Claim(call, tool.started, roots=roots, folders=(cwd,))
    written = tuple(_without_links(path, cwd) for path in written_paths(tool.command, cwd))
    folders = (cwd, *(real_path(folder, cwd) for folder in folders_entered(tool.command, cwd)))
    harmless = not may_change_files(tool.command)
    return Claim(call, tool.started, roots=roots, folders=folders, written=written, harmless=harmless)


def _without_links(path: str, cwd: str) -> str:
    folder, _, name = path.rpartition("/")
    return f"{real_path(folder, cwd).rstrip('/')}/{name}" if folder else path


def presence_so_far(context: Context) -> Presence:
    """Its claims as announced, with how each finished call ended."""
    turn = context.turn
    announced = context.recorder.presences.get(turn.agent)
    claims = {claim.call.id: claim for claim in announced.claims} if announced else {}
    for tool in turn.tools:
        if tool.kind == "read" or tool.reported:
            continue
        # One that was never announced is known by its times alone.
        claim = claims.pop(context.call_id(tool.id), None) or _plain_claim(context, tool, roots=())
        if tool.kind in ("edit", "write") and tool.failed and not tool.open_ended:
            continue
        if tool.path and tool.path not in claim.files:  # Its arguments were changed after it had been announced.
            claim = _plain_claim(context, tool, roots=())
        signature = "" if tool.kind == "talk" else tool.signature
        claims[claim.call.id] = replace(claim, ended=tool.ended, signature=signature)
    # A maintainer or a role works for an agent that others already know of.
    is_helper = turn.maintainer or turn.on_behalf_of not in ("", turn.session)
    roots = () if is_helper else context.scene.roots
    minute = context.now // MINUTE_NS
    has_begun = announced is not None and announced.has_begun
    return Presence(
        turn.agent, turn.pid, context.memory.sessions, roots, minute, tuple(claims.values()), has_begun, turn.maintainer
    )


def claims_still_open(context: Context, claims: tuple[Claim, ...]) -> tuple[Claim, ...]:
    """A claim on a tree that git has not answered for stays until it has."""
    running, late = set(map(context.call_id, context.turn.running)), context.scene.late_roots
    # A look without git misses no file that a tool names.
    unseen = [root for root in late if not context.recorder.ledger(root).blind]
    still_open = []
    for claim in claims:
        missed = late.intersection(claim.roots + claim.folders)
        has_late_file = any(is_within(path, root) for path in claim.files for root in unseen)
        if claim.call.id in running or (claim.ended and has_late_file):
            still_open.append(claim)
        elif claim.ended and missed and not claim.harmless:
            roots = tuple(missed.intersection(claim.roots))
            still_open.append(replace(claim, roots=roots, folders=tuple(missed), is_overdue=True))
    return tuple(still_open)
