"""Reads the record for one conversation: what has happened to each file since the model was last told."""

import os
from dataclasses import dataclass, field
from enum import IntEnum

from msgspec.structs import replace

from ...state.git.reflog import Move, moves_between
from ...state.store.memory import Position, TreeMemory
from ...state.store.records import PUT_BACK, FileChange, Step, Version
from ..record.git_objects import ask_git, diff_or_nothing, merge_result
from ..stamps import CLOCK_SLACK_NS
from ..tasks import paced
from ..trees.git.porcelain import Diff
from ..trees.git.repository import Repository
from ..trees.tree import Tree
from .context import Context
from .polling import poll
from .scene import position_of


class Source(IntEnum):
    """As this conversation sees a step. Where a file has several, the highest is named."""

    OWN = 0
    COMMAND = 1
    OUTSIDE = 2
    OTHERS_COMMAND = 3
    OTHER_AGENT = 4
    PUT_BACK = 5


@dataclass(slots=True)
class FileNews:
    before: Version
    after: Version
    source: Source
    last_source: Source
    # What this conversation's commands found, if they changed it.
    before_command: Version | None = None

    @property
    def is_changed(self) -> bool:
        return not self.before.same_as(self.after)


@dataclass
class HeadMoves:
    before: Position
    after: Position
    # None if HEAD moved and the reflog does not say how.
    moves: list[Move] | None = field(default_factory=list)
    between_heads: Diff = field(default_factory=dict)

    @property
    def has_commit(self) -> bool:
        if self.moves is None:
            return self.before.branch == self.after.branch
        return any(move.kind in ("commit", "amend") or move.message.startswith("commit") for move in self.moves)


@dataclass
class TreeNews:
    root: str
    # None if it is gone.
    tree: Tree | None
    known: TreeMemory
    # Before this turn's tools began, and since.
    earlier_moves: HeadMoves
    moves: HeadMoves
    files: dict[str, FileNews] = field(default_factory=dict)
    # Changes by this conversation's tools, to versions that they may not just have made themselves.
    replaced: list[FileChange] = field(default_factory=list)
    # In place of `tree`, if git gives no answer for it.
    late_tree: Repository | None = None

    def from_root(self, path: str) -> str:
        return path[len(self.root) + 1 :]


def _source(context: Context, step: Step) -> Source:
    if step.kind in PUT_BACK:
        return Source.PUT_BACK
    if context.is_mine(step.calls):
        return Source.OWN if step.author == "own" else Source.COMMAND
    # On another branch of its own session, or before a crash, none of the tools that the model knows of ran.
    if all(call.session == context.turn.session for call in step.calls) and not _is_twin(context, step):
        return Source.OUTSIDE
    return Source.OTHER_AGENT if step.author == "own" else Source.OTHERS_COMMAND


def _is_twin(context: Context, step: Step) -> bool:
    """Whether another running agent has the same session."""
    twins = (one for one in context.recorder.presences.values() if one.pid != context.turn.pid and one.is_alive)
    return any(call.id.startswith(f"{twin.agent}/") for twin in twins for call in step.calls)


async def _by_its_subject(tree: Tree, move: Move) -> Move:
    """A script that sets GIT_REFLOG_ACTION puts its own word in place of "commit"."""
    shown = await ask_git(tree, "log", "-1", "--no-show-signature", "--format=%P %s", move.new, "--")
    is_commit = os.fsdecode(shown or b"").strip() == f"{move.old} {move.message.partition(': ')[2]}"
    return move._replace(kind="commit") if is_commit else move


async def _head_moves(tree: Tree | None, before: Position, after: Position, with_diff: bool) -> HeadMoves:
    found = HeadMoves(before, after)
    if isinstance(tree, Repository) and not before.has_same_head(after):
        entries = await tree.commits.reflog("HEAD")
        found.moves = moves_between(entries, before.head, before.reflog_mark, after.reflog_mark)
        if found.moves:
            found.moves = [await _by_its_subject(tree, move) if move.kind == "other" else move for move in found.moves]
        if not found.moves and (before.head, before.branch) != (after.head, after.branch):
            found.moves = None
        if with_diff:
            found.between_heads = await diff_or_nothing(tree, before.head, after.head)
    return found


def meet_trees(context: Context) -> None:
    for root, tree in context.scene.trees.items():
        known = context.memory.trees.get(root)
        if known and known.was_blind and known.told == Position():
            context.memory.trees[root] = TreeMemory(position_of(tree))
        _meet(context, root, tree)


def meet_blindly(context: Context, roots: list[str]) -> None:
    for root in roots:
        _meet(context, root, None)
        context.memory.trees[root] = replace(context.memory.trees[root], was_blind=True)


def _meet(context: Context, root: str, tree: Tree | None) -> None:
    """At the first sight of a tree nothing in it is news, apart from what a command has just done there."""
    memory, ledger = context.memory, context.recorder.ledger(root)
    since = ledger.mark.since - 1 if ledger.mark else 0
    if root not in memory.trees or memory.heard_up_to[root] < since:
        started = min((int(tool.started * 1e6) for tool in context.commands), default=None)
        context.first_met.append(root)
        memory.trees[root] = TreeMemory(position_of(tree) if tree else Position())
        memory.heard_up_to[root] = max(ledger.latest if started is None else started, since)


async def mark_start_of_tools(context: Context) -> None:
    """For telling who moved HEAD or dropped a stash, here and in the commit guard."""
    for root, tree in context.scene.trees.items():
        known, position = context.memory.trees[root], position_of(tree)
        at_tools = None if position == known.told else position
        merged = await merge_result(tree)
        staged = context.recorder.ledger(root).staged
        if (at_tools, staged, merged) != (known.at_tools, known.staged, known.merge_result):
            context.memory.trees[root] = replace(known, at_tools=at_tools, staged=dict(staged), merge_result=merged)


async def take_news(context: Context, vanished: list[str]) -> list[TreeNews]:
    """Of the trees that have any. The memory moves on to their present state."""
    memory, all_news = context.memory, []
    for root, tree in (context.scene.trees | dict.fromkeys(vanished)).items():
        known, ledger = memory.trees[root], context.recorder.ledger(root)
        now = position_of(tree) if tree else known.told
        if known.endangered_stashes and not tree:
            now = replace(now, stashes=())
        has_moved = now != known.told or bool(
            known.at_tools or known.staged or known.was_blind or known.endangered_stashes
        )
        if ledger.latest <= memory.heard_up_to[root] and not has_moved:
            continue
        at_tools = known.at_tools or known.told
        earlier = await _head_moves(tree, known.told, at_tools, with_diff=False)
        news = TreeNews(root, tree, known, earlier, await _head_moves(tree, at_tools, now, with_diff=True))
        await _add_steps(context, news)
        _mark_committed(news, ledger.files)
        if has_moved:
            known = replace(known, last_copies=known.last_copies.intersection(ledger.staged.values()))
            memory.trees[root] = replace(
                known, told=now, at_tools=None, staged={}, endangered_stashes={}, was_blind=False
            )
        all_news.append(news)
    for tree in context.scene.late_trees:
        if (known := memory.trees.get(tree.root)) and known.was_blind and tree.root not in vanished:
            unmoved = HeadMoves(known.told, known.told)
            all_news.append(TreeNews(tree.root, None, known, unmoved, unmoved, late_tree=tree))
            await _add_steps(context, all_news[-1])
    return all_news


async def _add_steps(context: Context, news: TreeNews) -> None:
    ledger, heard = context.recorder.ledger(news.root), context.memory.heard_up_to[news.root]
    latest = max(ledger.latest, heard)
    for step, changes in ledger.entries_after(context.recorder.storage, heard):
        latest = max(latest, step.time)
        if step.kind != "found":
            await _add_step(news, changes, _source(context, step))
    context.memory.heard_up_to[news.root] = latest


async def _add_step(news: TreeNews, changes: list[FileChange], source: Source) -> None:
    async for change in paced(changes, 1000):
        file = news.files.get(change.path)
        is_just_made = file and file.last_source <= Source.COMMAND and not file.after.session
        # What came while the command ran may be somebody's save.
        is_reverted = change.before.doubtful and change.after.committed and change.after.exists
        if source <= Source.COMMAND and (is_reverted or change.before.ignored or not is_just_made):
            news.replaced.append(change)
        if not file:
            file = news.files[change.path] = FileNews(change.before, change.after, source, source)
        file.after, file.source, file.last_source = change.after, max(file.source, source), source
        if source is Source.COMMAND and not file.before_command:
            file.before_command = change.before


def _mark_committed(news: TreeNews, uncommitted: dict[str, Version]) -> None:
    """A commit changes no file, so no step shows that a version has become HEAD's."""
    if news.tree and not news.known.told.has_same_head(news.moves.after):
        for path, file in news.files.items():
            if not (file.after.committed or file.after.ignored or path[len(news.root) + 1 :] in uncommitted):
                file.after = replace(file.after, committed=True)


def polled_news(context: Context) -> dict[str, FileNews]:
    """The record does not hold these files, so their own times must say when they changed."""
    found, commands = {}, context.commands
    began = min((tool.started * 1e6 - CLOCK_SLACK_NS for tool in commands), default=None)
    own = {tool.path: tool.signature for tool in context.turn.tools if tool.kind in ("edit", "write", "talk")}
    for path, before, now in poll(context):
        if path in own and own[path] in ("", now.version.signature):
            source = Source.OWN
        elif began is not None and (now.changed_ns >= began or not now.version.exists):
            source = Source.COMMAND
        else:
            source = Source.OUTSIDE
        found[path] = FileNews(before, now.version, source, source, before if source is Source.COMMAND else None)
    return found
