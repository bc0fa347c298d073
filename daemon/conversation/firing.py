"""Which reminder rules one sync's changes fire."""

from collections.abc import Iterable

from ...state.protocol import ToolUse
from ...state.rules.rules_file import Rule
from ..configuration import Configuration as Project
from ..tasks import paced
from .changes import TreeChanges
from .edits import committed_edits, has_commit, uncommitted_edits
from .reminders import LastChange, Reminders
from .seen_files import signature_of

Matches = dict[str, list[Rule]]


class Firing:
    def __init__(self, project: Project, reminders: Reminders, commands: list[ToolUse]) -> None:
        self._project = project
        self._reminders = reminders
        self._commands = commands

    async def run(self, all_changes: list[TreeChanges], own: Iterable[ToolUse]) -> None:
        """A commit arms the rules between the edits that it holds and those that are still uncommitted."""
        counting = [changes for changes in all_changes if changes.in_command or self._project.has_rules_for_any_change]
        for changes in counting:
            if changes.moves != []:
                self._fire(changes, await self._matches(changes, await committed_edits(changes)))
        if any(map(has_commit, all_changes)):
            self._reminders.arm_all()
        for tool in own:
            self._fire_for_tool(tool)
        for changes in counting:
            matches = await self._matches(changes, changes.files)
            self._fire(changes, {path: matches[path] for path in await uncommitted_edits(changes, list(matches))})

    def _fire_for_tool(self, tool: ToolUse) -> None:
        # The result names the file even when the maintainer only answered a question.
        if tool.kind == "talk" and tool.signature == signature_of(tool.path):
            return
        matching = self._project.rules.matching
        for rule in dict.fromkeys(matching(tool.path) + (matching(tool.alias) if tool.alias else [])):
            self._reminders.trigger(rule, [tool.path], LastChange(tool.ended, False))

    async def _matches(self, changes: TreeChanges, paths: Iterable[str]) -> Matches:
        matches, matching = {}, self._project.rules.matching
        async for path in paced(paths, 200):
            rules = matching(f"{changes.tree.root}/{path}")
            if rules := rules if changes.in_command else [rule for rule in rules if rule.on == "any"]:
                matches[path] = rules
        return matches

    def _fire(self, changes: TreeChanges, matches: Matches) -> None:
        root, by_rule = changes.tree.root, {}
        for path, rules in matches.items():
            for rule in rules:
                by_rule.setdefault(rule.id, (rule, []))[1].append(path)
        for rule, paths in by_rule.values():
            last_change = LastChange(0, False)
            if rule.until and self._commands:
                last_change = LastChange(self._last_change_time(changes, paths), True)
            self._reminders.trigger(rule, [f"{root}/{path}" for path in paths], last_change)

    def _last_change_time(self, changes: TreeChanges, paths: list[str]) -> float:
        """File times lag, so the result is kept inside the window of the commands."""
        times = [change.now.ctime_ns if (change := changes.files.get(path)) and change.now else 0 for path in paths]
        if not all(times):
            return max(tool.ended for tool in self._commands)
        return max(max(times) / 1e6, min(tool.started for tool in self._commands) + 0.001)
