"""One sync of one conversation: what changed, whose window it fell in, and what the model is told."""

import os
import time
from typing import Any

from ...state import spool
from ...state.journal import Memory
from ...state.markers import marker_of
from ...state.notes import shown_path
from ...state.protocol import Turn
from ...state.reflog import moves_of_others
from ...state.rules import Rule
from ...state.text import safe_line
from ..tasks import paced
from ..trees.dirty_files import LogPosition
from ..trees.repository import Repository
from ..trees.tree import Tree
from ..workspace import Workspace
from .changes import TreeChanges, advance_baseline
from .edits import committed_edits, has_commit, uncommitted_edits
from .history import describe_moves, describe_unlogged
from .reminders import LastChange, Reminders
from .seen_files import SeenFiles, signature_of

_MOST_HISTORY_LINES = 12


class Conversation:
    """A memory, and how far it has followed each tree in this process."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.followed: dict[str, tuple[int, LogPosition]] = {}
        self.animate: frozenset[str] = frozenset()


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
        started, turn = time.time_ns(), self._turn
        if turn.compacted:
            self._reminders.arm_all()
        all_changes = [changes for tree in trees if self._is_behind(tree) and (changes := await self._advance(tree))]
        for changes in all_changes:
            await self._record_history(changes)
        await self._record_files(all_changes, trees)
        if self._workspace.project.rules_by_id:
            await self._trigger_reminders(all_changes)
        self._reminders.close_met([tool for tool in self._commands if tool.command])
        if turn.phase == "before_tools":
            self._memory.set("hooks", "spool", list(spool.position()))

        send_back = self._reminders.send_back() if turn.phase == "settle" else ""
        reply = self._deliver(send_back) if send_back or turn.phase in ("prompt", "after_tools") else {}
        if self._reminders.may_send_back:
            reply["open"] = True
        if turn.probe:
            if self._seen.changed_from_outside(turn.probe):
                reply["outside"] = True
            elif self._is_followed(turn.probe, trees):
                reply["outside"] = False
        self._memory.time_ns = started
        reply["cursor"] = self._memory.save()
        return reply

    def _is_behind(self, tree: Tree) -> bool:
        followed = self._conversation.followed.get(tree.root)
        return not followed or followed[0] != tree.version or followed[1].log is not tree.dirty.log

    async def _advance(self, tree: Tree) -> TreeChanges | None:
        followed = self._conversation.followed.get(tree.root)
        self._conversation.followed[tree.root] = tree.version, tree.dirty.position
        changes = await advance_baseline(tree, self._memory, followed and followed[1])
        if not changes or changes.before[:3] != changes.after[:3]:
            self._memory.set("moved", tree.root, True)
        return changes

    @staticmethod
    def _is_followed(path: str, trees: list[Tree]) -> bool:
        return any(path.startswith(tree.root + "/") and tree.follows(path[len(tree.root) + 1 :]) for tree in trees)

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
        changed = {f"{changes.tree.root}/{path}" for changes in all_changes for path in changes.files}
        changed.update(self._seen.poll())
        accounted_for = set()
        for tool in self._turn.tools:
            if not tool.path:
                continue
            if tool.kind == "talk":
                accounted_for |= {tool.path, marker_of(tool.path)}
                continue
            self._seen.looked_at(tool.path, knows_content=tool.kind != "edit")
            if not self._is_followed(tool.path, trees) and self._seen.start_polling(tool.path, tool.signature):
                changed.add(tool.path)
            if tool.path in changed and tool.signature == signature_of(tool.path):
                accounted_for.add(tool.path)

        animate_before, animate = self._conversation.animate, self._workspace.animate
        if animate is not animate_before:
            self._conversation.animate = animate
            async for path in paced(animate - animate_before):
                if not self._is_followed(path, trees) and os.path.lexists(path):
                    self._seen.start_polling(path)
        guards_animate = self._features["file_talk"] and not self._turn.maintainer
        async for path in paced(changed, 500):
            if path in self._own and path in accounted_for:
                continue
            if self._commands and guards_animate and (path in animate or path in animate_before):
                self._seen.record(path, "animate", True)
            else:
                tell = self._features["outside_changes"] and path not in accounted_for
                self._seen.record(path, "command" if self._commands else "outside", tell)

    async def _trigger_reminders(self, all_changes: list[TreeChanges]) -> None:
        if self._commands or self._workspace.project.has_rules_for_any_change:
            for changes in all_changes:
                if changes.moves != []:
                    self._trigger(changes, await self._matches(changes, await committed_edits(changes)))
        if any(map(has_commit, all_changes)):
            self._reminders.arm_all()
        for tool in self._own.values():
            # The result names the file even when the maintainer only answered a question.
            if tool.kind == "talk" and tool.signature == signature_of(tool.path):
                continue
            matching = self._workspace.project.rules.matching
            for rule in dict.fromkeys(matching(tool.path) + (matching(tool.alias) if tool.alias else [])):
                self._reminders.trigger(rule, [tool.path], LastChange(tool.ended, False))
        if self._commands or self._workspace.project.has_rules_for_any_change:
            for changes in all_changes:
                matches = await self._matches(changes, changes.files)
                edits = await uncommitted_edits(changes, list(matches))
                self._trigger(changes, {path: matches[path] for path in edits})

    async def _matches(self, changes: TreeChanges, paths: Any) -> dict[str, list[Rule]]:
        matches, matching = {}, self._workspace.project.rules.matching
        async for path in paced(paths, 200):
            rules = matching(f"{changes.tree.root}/{path}")
            if rules := rules if self._commands else [rule for rule in rules if rule.on == "any"]:
                matches[path] = rules
        return matches

    def _trigger(self, changes: TreeChanges, matches: dict[str, list[Rule]]) -> None:
        root, by_rule = changes.tree.root, {}
        for path, rules in matches.items():
            for rule in rules:
                by_rule.setdefault(rule.id, (rule, []))[1].append(path)
        for rule, paths in by_rule.values():
            last_change = LastChange(0, False)
            if rule.until and self._commands:
                last_change = LastChange(max(self._change_time(changes, path) for path in paths), True)
            self._reminders.trigger(rule, [f"{root}/{path}" for path in paths], last_change)

    def _change_time(self, changes: TreeChanges, path: str) -> float:
        """File times lag, so the result is kept inside the window of the commands."""
        change = changes.files.get(path)
        if not (change and change.now and change.now.ctime_ns):
            return max(tool.ended for tool in self._commands)
        return max(change.now.ctime_ns / 1e6, min(tool.started for tool in self._commands) + 0.001)

    def _deliver(self, send_back: str) -> dict[str, Any]:
        for root in self._memory.take("moved"):
            self._memory.set("told", root, self._memory.tables["positions"][root][:3])
        history = self._memory.take("history").get("lines", [])
        if len(history) > _MOST_HISTORY_LINES:
            history = [*history[:_MOST_HISTORY_LINES], f"and {len(history) - _MOST_HISTORY_LINES} more moves"]
        files = self._seen.take_notes(self._turn.resumed, self._workspace.project.is_quiet)
        reminder, alert = self._reminders.take_due()
        notes = ["\n".join(["HEAD moved:", *history]) if history else "", *files, reminder, send_back]
        return {"notes": [note for note in notes if note], "alert": alert} if any(notes) else {}
