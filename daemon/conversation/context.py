"""What the parts of one turn share."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from ...state.base.paths import typed_command
from ...state.protocol import Alert, ToolUse, Turn
from ...state.rules.shell.places import copied_to, edited_in_place, names, redirected_to, reset_by_git
from ...state.rules.shell.runs import check_run
from ...state.store.database import Store
from ...state.store.memory import Memory, Seen
from ...state.store.records import Call, Version
from ..record.recorder import Recorder
from ..trees.dirty_files import DirtyFiles
from .contents import Contents
from .scene import Scene

_LONGEST_SUBJECT = 200


@dataclass
class Context:
    turn: Turn
    memory: Memory
    scene: Scene
    recorder: Recorder
    contents: Contents
    # When the turn began. Also the id of the memory that it may save.
    now: int
    seen_before: dict[str, Seen]
    alerts: list[Alert] = field(default_factory=list)
    lost_paths: set[str] = field(default_factory=set)
    # The roots of the trees that the conversation has only now come to know.
    first_met: list[str] = field(default_factory=list)
    commands: list[ToolUse] = field(init=False)

    def __post_init__(self) -> None:
        self.commands = [tool for tool in self.turn.tools if tool.is_command]

    @property
    def store(self) -> Store:
        return self.recorder.store

    @property
    def program(self) -> str:
        """What runs us in the agent's shell."""
        return typed_command(self.scene.visitor.search_path or os.defpath)

    @property
    def ignored_files(self) -> dict[str, DirtyFiles]:
        """The small ones of each tree, by its root."""
        found = {root: tree.ignored for root, tree in self.scene.trees.items()}
        for root in self.scene.late_roots:
            if blind := self.recorder.ledger(root).blind:
                found[root] = blind.ignored
        return found

    def _shown(self, paths_of: Callable[[str, str], list[str]]) -> set[str]:
        return {path for tool in self.commands for path in paths_of(tool.command, self.scene.cwd)}

    @cached_property
    def copied_over(self) -> set[str]:
        return self._shown(copied_to)

    @cached_property
    def redirected(self) -> set[str]:
        return self._shown(redirected_to)

    @cached_property
    def reset_by_git(self) -> set[str]:
        return self._shown(reset_by_git)

    @cached_property
    def _edited_in_place(self) -> set[str]:
        return self._shown(edited_in_place)

    def substitutes_in(self, *paths: str) -> bool:
        """Whether a command shows that a program such as sed may have edited one of these."""
        return any(names(self._edited_in_place, path) for path in paths)

    def runs(self, *commands: str) -> bool:
        """Whether one of the turn's command lines shows one of these."""
        return any(check_run(tool.command, commands, True, self.scene.cwd) for tool in self.commands)

    def call_id(self, tool_id: str) -> str:
        return f"{self.turn.agent}/{tool_id}"

    def is_mine(self, calls: list[Call]) -> bool:
        prefix = self.call_id("")
        return any(call.id.startswith(prefix) for call in calls)

    def call_of(self, tool: ToolUse) -> Call:
        prompt, subject = self.turn.prompt, (tool.path or tool.command.strip().partition("\n")[0])[:_LONGEST_SUBJECT]
        text = prompt.text[:_LONGEST_SUBJECT]
        return Call(self.call_id(tool.id), self.memory.sessions[0], prompt.id, text, tool.kind, subject)

    def standing(self, path: str) -> Version | None:
        """A file's uncommitted version, as the record has it."""
        tree = self.scene.tree_of(path)
        return self.recorder.ledger(tree.root).files.get(path[len(tree.root) + 1 :]) if tree else None

    def knew(self, path: str, content: str) -> bool:
        """Whether the model had seen all of this content when it made the turn's calls."""
        seen = self.seen_before.get(path)
        return self.memory.wrote_over.get(path) == content or seen == Seen(content)
