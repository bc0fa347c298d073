"""Where a step works: by default in the user's own tree."""

import contextlib
import json
import os
import shlex
from collections.abc import Iterator, Sequence
from typing import Protocol

from ....state.base.errors import LookoutError
from ....state.base.paths import own_command, socket_file
from ....state.protocol import ToolUse
from ..loadout.schema import CommandNode
from ..site import Site
from .hands_off import shell_environment
from .losses import forget_committed
from .naming import CommandLine
from .patches import diff_of
from .reading import Activity, read_record
from .records import CastState, Task
from .reporter import Reporter, on_behalf_of
from .vcs import Checkpointer

_HERE = os.path.dirname(os.path.abspath(__file__))
_ROLE_EXTENSION = os.path.normpath(os.path.join(_HERE, "../../../hooks/pi/extension/materia-role.ts"))


class Workplace(Protocol):
    """The files that one task sees."""

    site: Site
    # For a role that can write.
    extensions: Sequence[str]

    def writers_environment(self) -> dict[str, str]: ...

    def prepare_to_write(self, task: Task) -> None: ...

    def before_ending_role(self) -> None: ...

    def after_role(self, activity: Activity, task: Task) -> None: ...

    def running(self, node: CommandNode, task: Task) -> contextlib.AbstractContextManager[None]: ...

    def changed_paths(self, task: Task) -> list[str]: ...

    def diff(self, task: Task) -> str: ...


class UsersTree:
    """Others work here too, so the shared record says what the cast has changed."""

    extensions: Sequence[str] = (_ROLE_EXTENSION,)

    def __init__(self, site: Site, state: CastState, reporter: Reporter, checkpointer: Checkpointer | None) -> None:
        self.site, self.state, self.reporter, self.checkpointer = site, state, reporter, checkpointer

    def read(self, activity: Activity) -> None:
        self.reporter.catch_up()
        read_record(self.state.work, self.site, activity)
        if self.checkpointer and not self.site.has_git:
            forget_committed(self.state.work, self.checkpointer)

    @contextlib.contextmanager
    def reporting(self, tool: ToolUse, activity: Activity) -> Iterator[None]:
        try:
            with self.reporter.running(tool):
                yield
        finally:
            self.read(activity)

    def prepare_to_write(self, task: Task) -> None:
        self.reporter.require_record()

    def writers_environment(self) -> dict[str, str]:
        installation = {"command": own_command(), "socket": socket_file(), "pathVariables": {}}
        return {
            **shell_environment(self.site.root),
            **on_behalf_of(self.state.work.session, self.state.request),
            "PI_LOOKOUT_INSTALLATION": json.dumps(installation),
        }

    def before_ending_role(self) -> None:
        """The record takes the calls of a Pi that has ended for void."""
        with contextlib.suppress(LookoutError):
            self.reporter.catch_up()

    def after_role(self, activity: Activity, task: Task) -> None:
        self.read(activity)

    def running(self, node: CommandNode, task: Task) -> contextlib.AbstractContextManager[None]:
        self.reporter.require_record()
        # A check can run for minutes while the user works on, and what it leaves behind is not the cast's work.
        if node.edges:
            return self.reporting(ToolUse("other", command=node.command), Activity(task.folder))
        line = node.command
        if self.site.folder != self.site.cwd:
            line = f"cd {shlex.quote(self.site.folder)}; {line}"
        commands = [CommandLine(line, self.site.cwd, self.site)]
        return self.reporting(ToolUse("command", command=line), Activity(task.folder, commands))

    def _scope(self, task: Task) -> str | None:
        return None if task is self.state.whole else task.folder

    def changed_paths(self, task: Task) -> list[str]:
        return self.state.work.changed_paths(self._scope(task))

    def diff(self, task: Task) -> str:
        return diff_of(self.state.work, self.site.root, self._scope(task))
