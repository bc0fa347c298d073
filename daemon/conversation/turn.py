"""One sync of one conversation: brings the record up to date, then guards a call or tells the model the news."""

import os
import time
from typing import NamedTuple

from msgspec.structs import replace

from ...state.git import spool
from ...state.protocol import ToolUse, Turn, TurnReply
from ...state.rules.shell.places import written_paths
from ...state.store.memory import Memory, Told
from ...state.store.presences import MINUTE_NS, Presence
from ..record.ledger import Look, Moment
from ..record.recorder import Recorder
from ..stamps import StampCache
from ..workspace import Workspace
from . import subjects
from .claims import claim_for, claims_still_open, presence_so_far
from .company import other_agents
from .contents import Contents
from .context import Context
from .conversation import Conversation, Rest
from .crowd_losses import probe_crowds
from .delivery import Delivery, footer
from .guard import animate_refusal, write_refusal
from .introduction import blocks, clock_note, introduction
from .news import mark_start_of_tools, meet_blindly, meet_trees
from .reminders import Reminders
from .scene import Scene, Visitor, with_submodules_of_broken, with_trees_entered
from .sight import before_edit, note_finished, recall_earlier
from .stashes import keep_endangered_stashes
from .strays import take_changed_strays

# How long a turn waits for git where that will bring an answer.
_PATIENCE = 10.0
# A one-shot run that has waited in vain spares the next ones for this long.
_HOLD_OFF_NS = 30 * 10**9
_SHORT_WAIT = 0.1


class Stage(NamedTuple):
    """What the process that answers lends to a turn."""

    home: Workspace
    visitor: Visitor
    recorder: Recorder
    contents: Contents
    wait: float
    has_daemon: bool


async def take_turn(stage: Stage, conversation: Conversation, turn: Turn) -> TurnReply:
    recorder, as_of = stage.recorder, time.time_ns()
    recorder.refresh_if_touched()
    rest, conversation.rest = conversation.rest, None
    if rest and _is_uneventful(turn):
        scene = await _set_scene(stage, turn, conversation.last_saved, as_of)
        if rest.circumstances == _circumstances(stage, scene, turn.cursor, as_of):
            conversation.rest = rest
            return _reply_at_rest(scene, turn, rest.reply)
    else:
        scene = None
    memory = conversation.recall(recorder, turn, as_of)
    if not memory:
        return TurnReply(wants_earlier=True)
    if not scene or tuple(scene.followed) != memory.followed:
        scene = await _set_scene(stage, turn, memory, as_of)
    memory.followed = tuple(scene.followed)
    if not stage.has_daemon and time.time_ns() - as_of >= _PATIENCE * 1e9:
        memory.gave_up_at = time.time_ns()
    if stage.home.configuration is not conversation.configuration:
        conversation.configuration = stage.home.configuration
        recorder.refresh()
    return await _work_out(stage, conversation, turn, memory, scene, as_of)


def _is_uneventful(turn: Turn) -> bool:
    has_history = turn.in_view is not None or turn.earlier is not None or turn.compacted or turn.withdrawn
    return turn.precedes_request and not (turn.tools or turn.running or has_history)


def _versions(scene: Scene) -> list[int]:
    return [tree.version for tree in scene.trees.values()]


def _circumstances(stage: Stage, scene: Scene, cursor: str | None, now: int) -> tuple:
    """All that a reply depends on, apart from the turn itself."""
    recorder = stage.recorder
    return (
        cursor,
        _versions(scene),
        [(workspace.configuration, workspace.notes, workspace.problems) for workspace in scene.workspaces],
        (recorder.outside_writes, recorder.announcements, recorder.storage.problem, now // MINUTE_NS),
    )


def _reply_at_rest(scene: Scene, turn: Turn, rest: TurnReply) -> TurnReply:
    message = blocks([clock_note(turn.clock)]) if turn.clock and scene.is_on("clock") else ""
    return replace(rest, message=message, introduction=introduction(turn.host, scene.is_on("environment")))


async def _work_out(
    stage: Stage, conversation: Conversation, turn: Turn, memory: Memory, scene: Scene, as_of: int
) -> TurnReply:
    recorder = stage.recorder
    now = conversation.next_id(as_of)
    context = Context(turn, memory, scene, recorder, stage.contents, now, conversation.last_saved.seen)
    if turn.earlier is not None:
        _rebuild(context, turn.earlier)
    conversation.ignored_files.take_back(turn.held)

    versions = _versions(scene)
    presence = presence_so_far(context)
    has_unstored_claims = bool(presence.claims) and recorder.storage.is_behind
    look = recorder.look(Moment.BEFORE_TOOL if turn.starting else Moment.SYNC, as_of, presence)
    await recorder.record(scene.trees.values(), look)
    if scene.late_trees:
        await _record_without_git(context, look)
    vanished = _vanished_roots(context)
    for root in vanished:
        recorder.ledger(root).record_vanished(look)
    meet_trees(context)
    if presence.claims:
        conversation.ignored_files.record_taken(context, look.attribution, presence.claims)
    note_finished(context, presence.claims)
    if presence.claims:
        presence = replace(presence, claims=claims_still_open(context, presence.claims))

    reminders, others = Reminders(context), other_agents(context)
    if memory.reminders:
        reminders.follow_rules([workspace.configuration for workspace in scene.workspaces])
    is_delivered = turn.precedes_request or (turn.phase == "settle" and reminders.may_send_back)
    reply = await Delivery(context, conversation).run(vanished, others) if is_delivered else TurnReply()
    if turn.starting:
        reply.block = await _refusal(context, turn.starting)
        if not reply.block:
            presence = await _begin(context, conversation, turn.starting, presence)
    recorder.announce(replace(presence, has_begun=False) if is_delivered else presence)
    if context.commands or has_unstored_claims:
        # After a kill, a command whose end was not stored would go on taking others' changes for its own, and the
        # change of a tool whose start was not stored would be nobody's.
        recorder.storage.commit()

    reply.cursor = conversation.save(recorder, turn, memory, now, is_delivered)
    reply.alerts, reply.problems = context.alerts, _problems(context)
    reply.footer = footer(context, others, stage.has_daemon)
    reply.features_off = [feature for feature, on in scene.home.configuration.features.items() if not on]
    reply.may_send_back = reminders.may_send_back
    if turn.on_behalf_of and recorder.store.is_on_disk:
        reply.recorded = list(scene.trees)
    if not stage.has_daemon and presence.claims:
        reply.held = conversation.ignored_files.export()
    is_waiting = memory.polled or memory.counted or memory.rescued_files or presence.claims or others
    # A tree may have refreshed while this turn waited for git.
    if is_delivered and not is_waiting and versions == _versions(scene):
        standing = replace(reply, cursor=None, if_silent=None, alerts=[])
        conversation.rest = Rest(_circumstances(stage, scene, memory.cursor, as_of), standing)
    return reply


async def _set_scene(stage: Stage, turn: Turn, memory: Memory, now: int) -> Scene:
    wait, patience = stage.wait, _PATIENCE
    if not stage.has_daemon:
        # Each one-shot run takes a first look, so only a long wait can tell a slow git from one that hangs.
        has_given_up = 0 <= now - memory.gave_up_at < _HOLD_OFF_NS
        wait, patience = (_SHORT_WAIT, 0) if has_given_up else (max(wait, _PATIENCE), _PATIENCE)
    needs_baseline = turn.starting is not None
    stamps: StampCache = {}
    trees = await stage.home.sync(wait, patience, needs_baseline, stamps)
    roots = memory.followed
    if acting := [tool for tool in (turn.starting, *turn.tools) if tool and not tool.reported and not tool.protection]:
        roots = with_trees_entered(roots, acting, stage.home)
        if not stage.home.all_confirmed:
            roots = with_submodules_of_broken(roots, stage.home)
    followed = {}
    for root in roots:
        workspace = stage.visitor.visit(root)
        found = await workspace.sync(wait, patience, needs_baseline or bool(turn.tools), stamps)
        if workspace.layout.repository == root:
            followed[root] = workspace
            trees = [*found, *trees]
    return Scene(stage.home, followed, trees, stage.visitor)


def _rebuild(context: Context, earlier: list[ToolUse]) -> None:
    recall_earlier(context, earlier)
    if context.scene.home.layout.repository:
        context.memory.told[subjects.GIT] = Told(None, 0)


async def _record_without_git(context: Context, look: Look) -> None:
    """Only around a tool that can write, since it walks the tree."""
    turn, scene = context.turn, context.scene
    acting = [tool for tool in (turn.starting, *turn.tools) if tool and tool.kind != "read" and not tool.reported]
    named = [tool.path for tool in acting if tool.path]
    named += [path for tool in acting if tool.kind == "command" for path in written_paths(tool.command, scene.cwd)]
    if acting:
        trees = [tree for tree in scene.late_trees if tree.can_be_walked]
        await context.recorder.record_blindly(trees, look, named)
        context.recorder.storage.commit()
        meet_blindly(context, [tree.root for tree in trees])


def _vanished_roots(context: Context) -> list[str]:
    missing = context.memory.trees.keys() - context.scene.trees.keys()
    return [
        root
        for root in missing
        if not os.path.exists(f"{root}/.git" if context.memory.trees[root].told.reflog_mark else root)
    ]


async def _refusal(context: Context, tool: ToolUse) -> str:
    if tool.protection and context.scene.is_on("file_talk"):
        return animate_refusal(context, tool.protection)
    return await write_refusal(context, tool) if tool.kind == "write" and context.scene.is_on("write_guard") else ""


async def _begin(context: Context, conversation: Conversation, tool: ToolUse, presence: Presence) -> Presence:
    if tool.is_command and not presence.has_begun:
        context.memory.spool = spool.position()
        await mark_start_of_tools(context)
        take_changed_strays(context, context.memory.strays)
    conversation.ignored_files.hold(context)
    claim = claim_for(context, tool, presence.claims)
    if not claim.harmless:
        probe_crowds(context, tool)
        if tool.kind == "command":
            await keep_endangered_stashes(context, tool.command)
    if tool.kind == "edit":
        before_edit(context, claim, tool.path)
    return replace(presence, claims=(*presence.claims, claim), has_begun=presence.has_begun or tool.is_command)


def _problems(context: Context) -> list[str]:
    problems = context.scene.home.problems
    for workspace in context.scene.followed_with_rules(lambda workspace: bool(workspace.problems)):
        problems = list(dict.fromkeys(problems + workspace.problems))
    return [*problems, context.recorder.storage.problem] if context.recorder.storage.problem else problems
