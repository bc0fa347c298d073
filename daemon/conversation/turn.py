"""One sync of one conversation: what changed, whose window it fell in, and what the model is told."""

import os
import time
from typing import Any

from ...state.base.text import safe_line
from ...state.git import spool
from ...state.git.reflog import moves_of_others
from ...state.journal import Memory
from ...state.markers import marker_of
from ...state.notes import shown_path
from ...state.protocol import Turn
from ...state.rules.shell.runs import find_command
from ..tasks import paced
from ..trees.dirty_files import LogPosition
from ..trees.git.repository import Repository
from ..trees.tree import Tree
from ..workspace import Workspace
from .changes import TreeChanges, advance_baseline
from .firing import Firing
from .history import describe_moves, describe_unlogged
from .reminders import Reminders
from .seen_files import SeenFiles, signature_of

_MOST_HISTORY_LINES = 12


def _is_followed(path: str, trees: list[Tree]) -> bool:
    return any(path.startswith(tree.root + "/") and tree.follows(path[len(tree.root) + 1 :]) for tree in trees)


class Conversation:
    """A memory, and how far it has followed each tree in this process."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.followed: dict[str, tuple[int, LogPosition]] = {}
        self.animate: frozenset[str] = frozenset()
        # The workspace as it was when the conversation was last told everything.
        self._told_at: object = None

    async def sync(self, workspace: Workspace, trees: list[Tree], turn: Turn) -> dict[str, Any]:
        memory, tables = self.memory, self.memory.tables
        only_read = all(tool.kind == "read" and _is_followed(tool.path, trees) for tool in turn.tools)
        eventful = not only_read or turn.compacted or turn.probe or turn.phase == "settle"
        revision = workspace.animate, [(tree.root, tree.version) for tree in trees]
        if self._told_at != revision or eventful or tables["polled"] or tables["open"] or tables["missed"]:
            reply = await TurnSync(workspace, self, turn).run(trees)
            self._told_at = revision if turn.phase in ("prompt", "after_tools") else None
        else:
            reply = {}
            for tool in turn.tools:
                SeenFiles(memory, workspace.cwd).looked_at(tool.path, knows_content=False)
        if turn.phase == "before_tools" and not turn.probe:
            self._mark_start_of_tools()
        memory.time_ns = int(turn.sent * 1e6) or time.time_ns()
        reply["cursor"] = memory.save()
        return reply

    def _mark_start_of_tools(self) -> None:
        """For telling who moved HEAD, here and in the commit guard."""
        tables = self.memory.tables
        self.memory.set("hooks", "spool", list(spool.position()))
        for root in tables["moved"]:
            if root in tables["told"] and tables["told"][root][1] != tables["positions"][root][1]:
                self.memory.set("switched", root, True)


class TurnSync:
    def __init__(self, workspace: Workspace, conversation: Conversation, turn: Turn) -> None:
        self._workspace = workspace
        self._conversation = conversation
        self._memory = conversation.memory
        self._turn = turn
        self._features = workspace.project.features
        self._seen = SeenFiles(self._memory, workspace.cwd)
        self._reminders = Reminders(self._memory, workspace.project.rules_by_id, workspace.cwd)
        self._commands = [tool for tool in turn.tools if tool.kind in ("command", "other")]
        self._own = {tool.path: tool for tool in turn.tools if tool.kind in ("edit", "write", "talk")}

    async def run(self, trees: list[Tree]) -> dict[str, Any]:
        turn = self._turn
        if turn.compacted:
            self._reminders.arm_all()
        all_changes = []
        for tree in filter(self._is_behind, trees):
            if changes := await self._advance(tree):
                all_changes.append(changes)
        self._hold_over_missing(trees)
        for changes in all_changes:
            await self._record_history(changes)
        await self._record_files(all_changes, trees)
        if self._workspace.project.rules_by_id and (all_changes or self._own):
            await Firing(self._workspace.project, self._reminders, self._commands).run(all_changes, self._own.values())
        self._reminders.close_met([tool for tool in self._commands if tool.command])

        # A maintainer has no shell to run the command in.
        send_back = self._reminders.send_back() if turn.phase == "settle" and not turn.maintainer else ""
        reply = self._deliver(send_back) if send_back or turn.phase in ("prompt", "after_tools") else {}
        if self._reminders.may_send_back:
            reply["open"] = True
        if turn.probe and (outside := self._changed_from_outside(turn.probe, trees)) is not None:
            reply["outside"] = outside
        return reply

    def _is_behind(self, tree: Tree) -> bool:
        followed = self._conversation.followed.get(tree.root)
        return not followed or followed[0] != tree.version or followed[1].log is not tree.dirty.log

    async def _advance(self, tree: Tree) -> TreeChanges | None:
        followed = self._conversation.followed.get(tree.root)
        self._conversation.followed[tree.root] = tree.version, tree.dirty.position
        since, in_command = self._window(tree.root)
        changes = await advance_baseline(tree, self._memory, followed and followed[1], since)
        if changes:
            changes.in_command = in_command
        else:
            self._memory.set("first_seen", tree.root, time.time_ns())
        if not changes or changes.before[:3] != changes.after[:3]:
            self._memory.set("moved", tree.root, True)
        return changes

    def _window(self, root: str) -> tuple[int, bool]:
        """When a tree was last compared with its baseline, and whether a command has run since."""
        since, in_command = self._memory.tables["missed"].get(root) or (self._memory.time_ns, False)
        return since, in_command or bool(self._commands)

    def _hold_over_missing(self, trees: list[Tree]) -> None:
        """A tree that git has not answered for in time shows its changes at a later sync."""
        tables = self._memory.tables
        if tables["missed"] or len(tables["positions"]) != len(trees):
            present = {tree.root for tree in trees}
            for root in tables["positions"]:
                self._memory.set("missed", root, None if root in present else list(self._window(root)))

    def _changed_from_outside(self, path: str, trees: list[Tree]) -> bool | None:
        """None for a file that was not being followed when it was last written."""
        if self._seen.changed_from_outside(path):
            return True
        written, first_seen = int(signature_of(path).partition(":")[0] or 0), self._memory.tables["first_seen"]
        return False if _is_followed(path, [t for t in trees if first_seen.get(t.root, 0) < written]) else None

    async def _record_history(self, changes: TreeChanges) -> None:
        tree, moves = changes.tree, changes.moves
        if moves == [] or not isinstance(tree, Repository) or not self._features["history"]:
            return
        if moves is None:
            lines = await describe_unlogged(tree, changes.before, changes.after)
        else:
            if self._commands and (start := self._memory.tables["hooks"].get("spool")):
                moves = moves_of_others(moves, spool.events_since(start, tree.root), self._turn.session)
            lines = await describe_moves(tree, moves)
        if tree.root != self._workspace.layout.repository:
            lines = [f"In {safe_line(shown_path(tree.root, self._workspace.cwd))}: {line}" for line in lines]
        if lines:
            self._memory.set("history", "lines", self._memory.tables["history"].get("lines", []) + lines)

    async def _record_files(self, all_changes: list[TreeChanges], trees: list[Tree]) -> None:
        # Whether a command was running, for each changed file. A polled file's own record is the more exact.
        polled = self._memory.tables["polled"]
        changed = {
            file: changes.in_command
            for changes in all_changes
            for path in changes.files
            if (file := f"{changes.tree.root}/{path}") not in polled
        }
        changed |= dict.fromkeys(self._seen.poll(), bool(self._commands))
        accounted_for = set()
        for tool in self._turn.tools:
            if not tool.path:
                continue
            if tool.kind == "talk":
                accounted_for |= {tool.path, marker_of(tool.path)}
                continue
            self._seen.looked_at(tool.path, knows_content=tool.kind != "edit" and bool(tool.signature))
            if not _is_followed(tool.path, trees) and self._seen.start_polling(tool.path, tool.signature):
                changed[tool.path] = bool(self._commands)
            if tool.path in changed and tool.signature and tool.signature == signature_of(tool.path):
                accounted_for.add(tool.path)

        animate_before, animate = self._conversation.animate, self._workspace.animate
        if animate is not animate_before:
            self._conversation.animate = animate
            async for path in paced(animate - animate_before):
                if not _is_followed(path, trees) and os.path.lexists(path):
                    self._seen.start_polling(path)
        guards_animate = self._features["file_talk"] and not self._turn.maintainer
        async for path, in_command in paced(changed.items(), 500):
            if path in self._own and path in accounted_for:
                continue
            if (
                in_command
                and guards_animate
                and (path in animate or path in animate_before)
                and not self._talked(path, changed)
            ):
                self._seen.record(path, "animate", True)
            else:
                tell = self._features["outside_changes"] and path not in accounted_for
                self._seen.record(path, "command" if in_command else "outside", tell)

    def _talked(self, path: str, changed: dict[str, bool]) -> bool:
        """Whether the agent reached this file's maintainer from its shell."""
        return marker_of(path) in changed and any(
            find_command(tool.command, "pi-lookout talk") for tool in self._commands
        )

    def _deliver(self, send_back: str) -> dict[str, Any]:
        self._memory.take("switched")
        for root in self._memory.take("moved"):
            self._memory.set("told", root, self._memory.tables["positions"][root][:3])
        history = self._memory.take("history").get("lines", [])
        if len(history) > _MOST_HISTORY_LINES:
            history = [*history[:_MOST_HISTORY_LINES], f"and {len(history) - _MOST_HISTORY_LINES} more moves"]
        files = self._seen.take_notes(self._turn.resumed, self._workspace.project.is_quiet)
        reminder, alert = self._reminders.take_due()
        if send_back:
            alert = f"{alert}\nThe agent was sent back, because it has not run a reminder's command.".lstrip()
        notes = ["\n".join(["HEAD moved:", *history]) if history else "", *files, reminder, send_back]
        return {"notes": [note for note in notes if note], "alert": alert} if any(notes) else {}
