"""Which reminder rules one turn's changes fire."""

from collections.abc import Iterable
from typing import NamedTuple

from ...state.protocol import ToolUse
from ...state.rules.rules_file import Rule
from ...state.rules.shell.places import names, written_paths
from ..configuration import Configuration
from ..tasks import paced
from ..trees.git.repository import Repository
from .context import Context
from .edits import Edits, committed_since
from .news import FileNews, Source, TreeNews
from .reminders import LastChange, Reminders


class _Match(NamedTuple):
    rules_file: str
    rule: Rule


class Firing:
    def __init__(self, context: Context, reminders: Reminders, configurations: list[Configuration]) -> None:
        self._context = context
        self._reminders = reminders
        self._configurations = configurations
        self._is_any_change_enough = any(one.has_rules_for_any_change for one in configurations)

    async def run(self, all_news: list[TreeNews], files: dict[str, FileNews]) -> None:
        """A commit arms the rules between the edits that it holds and those that are still uncommitted."""
        if any(news.earlier_moves.has_commit for news in all_news):
            self._reminders.arm_all()
        by_commands = [(news, self._edits(news)) for news in all_news if self._may_fire(news)]
        for news, edits in by_commands:
            if (
                edits
                and news.moves.moves != []
                and (self._context.commands or any(map(_by_command, news.files.values())))
            ):
                self._fire(news, await self._matches(f"{news.root}/{path}" for path in await edits.committed()))
        has_committed_elsewhere = await self._fire_for_new_trees()
        if has_committed_elsewhere or any(news.moves.has_commit for news in all_news):
            self._reminders.arm_all()
        for tool in self._context.turn.tools:
            self._fire_for_tool(tool, files)
        for news, edits in by_commands:
            await self._fire_for_files(news, edits)

    async def _fire_for_new_trees(self) -> bool:
        """Returns whether the commands have committed in one."""
        commands, has_committed = self._context.commands, False
        for root in self._context.first_met if commands else ():
            if isinstance(tree := self._context.scene.trees.get(root), Repository):
                paths = await committed_since(tree, int(min(tool.started for tool in commands) // 1000))
                has_committed |= bool(paths)
                for path, found in (await self._matches(f"{root}/{path}" for path in paths)).items():
                    for match in found:
                        self._reminders.trigger(*match, [path], LastChange(max(tool.ended for tool in commands), True))
        return has_committed

    def _may_fire(self, news: TreeNews) -> bool:
        if self._context.commands or self._is_any_change_enough:
            return True
        return any(file.before_command for file in news.files.values())

    def _edits(self, news: TreeNews) -> Edits | None:
        if not isinstance(news.tree, Repository):
            return None
        start, cwd = len(news.root) + 1, self._context.scene.cwd
        found = {path[start:]: file.before_command for path, file in news.files.items() if file.before_command}

        def is_written(path: str) -> bool:
            commands = self._context.commands
            return any(names(written_paths(tool.command, cwd), f"{news.root}/{path}") for tool in commands)

        return Edits(news.tree, news.moves, found, is_written)

    def _fire_for_tool(self, tool: ToolUse, files: dict[str, FileNews]) -> None:
        has_written = tool.kind in ("edit", "write") and not tool.failed
        # A maintainer may only have answered a question.
        if has_written or (tool.kind == "talk" and tool.path in files):
            for match in dict.fromkeys(self._matching(tool.path) + (self._matching(tool.alias) if tool.alias else [])):
                self._reminders.trigger(*match, [tool.path], LastChange(tool.ended, False))

    async def _fire_for_files(self, news: TreeNews, edits: Edits | None) -> None:
        for_any = self._is_any_change_enough
        counting = (
            path
            for path, file in news.files.items()
            if not file.after.ignored and (_by_command(file) or (for_any and file.is_changed and file.source))
        )
        matches = await self._matches(counting)
        edited = [path for path in matches if _by_command(news.files[path])]
        if edits:
            kept = await edits.uncommitted([path[len(news.root) + 1 :] for path in edited])
            edited = [f"{news.root}/{path}" for path in kept]
        for path in matches.keys() - set(edited):
            matches[path] = [match for match in matches[path] if match.rule.on == "any"]
            # Each pull or switch brings new work, though the conversation has made no commit in between.
            if news.files[path].after.committed and news.known.told.head != news.moves.after.head:
                for match in matches[path]:
                    self._reminders.arm(match.rules_file, match.rule.id)
        self._fire(news, matches)

    def _matching(self, path: str) -> list[_Match]:
        return [_Match(one.rules_file, rule) for one in self._configurations for rule in one.rules.matching(path)]

    async def _matches(self, paths: Iterable[str]) -> dict[str, list[_Match]]:
        return {path: found async for path in paced(paths, 200) if (found := self._matching(path))}

    def _fire(self, news: TreeNews, matches: dict[str, list[_Match]]) -> None:
        by_rule: dict[tuple[str, str], tuple[_Match, list[str]]] = {}
        for path, found in matches.items():
            for match in found:
                by_rule.setdefault((match.rules_file, match.rule.id), (match, []))[1].append(path)
        for match, paths in by_rule.values():
            last_change = self._last_change(news, paths) if match.rule.until else LastChange(0, False)
            self._reminders.trigger(*match, paths, last_change)

    def _last_change(self, news: TreeNews, paths: list[str]) -> LastChange:
        """File times lag, so the result is kept inside the window of the commands."""
        commands = self._context.commands
        changed = [path for path in paths if path not in news.files or news.files[path].source != Source.OUTSIDE]
        if not commands or not changed:
            return LastChange(0, False)
        dirty = news.tree.dirty.files if news.tree else {}
        times = [file.ctime_ns if (file := dirty.get(path[len(news.root) + 1 :])) else 0 for path in changed]
        if not all(times):
            return LastChange(max(tool.ended for tool in commands), True)
        return LastChange(max(max(times) / 1e6, min(tool.started for tool in commands) + 0.001), True)


def _by_command(file: FileNews) -> bool:
    return file.before_command is not None and not file.before_command.same_as(file.after)
