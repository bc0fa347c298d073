"""One private tree. Nobody else works in it, so all that changes there is the task's, and is kept as a git tree."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ....state.timeline.versions import File
from ....state.timeline.working_tree import read_in_tree, write_file
from ..cast.artifacts import UNAPPLIED
from ..cast.command import run_command
from ..cast.hands_off import shell_environment
from ..cast.plumbing import Plumbing, split_paths
from ..cast.reading import Activity
from ..cast.records import Task
from ..cast.reporter import on_behalf_of
from ..cast.secrets import find_copies
from ..cast.stop import Stop
from ..loadout.schema import CommandNode
from ..site import Site
from .copies import copy_files
from .submodules import changes_in_submodules

if TYPE_CHECKING:
    from ..cast.cast import Cast

_SETUP_SECONDS = 3600


def unindexed_changes(git: Plumbing) -> tuple[list[str], list[str]]:
    """The tracked files that differ from the index, and the untracked ones. A nested repository ends in a slash."""
    listing = ("ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard", "--exclude=/.jj")
    rows = split_paths(git.run(*listing))
    tracked = [row[2:] for row in rows if row[0] != "?" and not os.path.lexists(f"{git.root}/{row[2:]}/.git")]
    return tracked, [row[2:] for row in rows if row[0] == "?"]


class PrivateTree:
    extensions: Sequence[str] = ()

    def __init__(self, cast: "Cast", git: Plumbing) -> None:
        self._cast, self._git = cast, git
        home = cast.site
        cwd, folder = (
            os.path.normpath(f"{git.root}/{os.path.relpath(path, home.root)}") for path in (home.cwd, home.folder)
        )
        self.site = Site(cwd, folder, git.root, home.has_git, home.has_jj)
        self._is_set_up = False
        # What the set-up and the checks have left here, by signature. It is nobody's work until it changes again.
        self._leftovers: dict[str, str] = {}
        # As of the last listing.
        self._in_submodules: set[str] = set()

    def switch_to(self, tree: str) -> None:
        self._git.run("read-tree", "-u", "--reset", tree)
        os.makedirs(self.site.cwd, exist_ok=True)

    def _signature(self, path: str) -> str:
        return read_in_tree(self._git.root, f"{self._git.root}/{path}", -1).version.signature

    def _changes(self) -> set[str]:
        tracked, new = unindexed_changes(self._git)
        self._in_submodules = changes_in_submodules(self._git)
        changed = {*tracked, *new, *self._in_submodules}
        return {path for path in changed if self._leftovers.get(path) != self._signature(path)}

    def _leave(self, paths: set[str]) -> None:
        self._leftovers |= {path: self._signature(path) for path in paths}

    def _keep(self, task: Task, paths: set[str]) -> None:
        work = self._cast.state.work
        apart = {path for path in paths if path.endswith("/") or work.is_private(path)}
        apart.update(find_copies(paths, self._git.root, work))
        in_submodules = (paths & self._in_submodules) - apart
        self._leave(apart | in_submodules)
        with self._cast.exclusively():
            self._cast.state.not_carried_over |= apart
            self._set_aside(task, in_submodules)
        if carried := paths - apart - in_submodules:
            self._git.take_from_disk(carried)
            task.result = self._git.line("write-tree", "--missing-ok")

    def _set_aside(self, task: Task, paths: set[str]) -> None:
        """By task, since two may have changed one file."""
        root, artifacts = self._git.root, self._cast.artifacts
        folder = os.path.normpath(os.path.join(artifacts.path(UNAPPLIED), task.folder))
        for path in paths:
            found = read_in_tree(root, f"{root}/{path}", sys.maxsize)
            if found.data is not None:
                write_file(folder, f"{folder}/{path}", File(found.data, found.version.mode), artifacts.folder)
        self._cast.state.in_submodules |= paths

    def _set_up(self, task: Task) -> None:
        """Not before it is needed, so a planner neither waits for it nor sees the copies."""
        cast, setup = self._cast, self._cast.loadout.setup
        if self._is_set_up or not (setup or cast.loadout.copy):
            return
        cast.show_activity(task, f"preparing a tree: {setup or 'copying files'}")
        for pattern in cast.loadout.copy:
            copy_files(pattern, cast.site.folder, self.site)
        if setup:
            node = CommandNode(command=setup, timeout_seconds=_SETUP_SECONDS)
            status, report = run_command(node, self.site.folder, cast.crew.cancelled)
            cast.artifacts.log("setup", task=task.folder, status=status)
            if status != 0:
                raise Stop(f"setup failed in a private tree. {report}")
        self._leave(self._changes())
        self._is_set_up = True

    def prepare_to_write(self, task: Task) -> None:
        self._set_up(task)

    def writers_environment(self) -> dict[str, str]:
        state = self._cast.state
        # Not the cast's own session, or an undo would look for these trees.
        return shell_environment(self._git.root) | on_behalf_of(f"{state.work.session}-private", state.request)

    def before_ending_role(self) -> None:
        pass

    def after_role(self, activity: Activity, task: Task) -> None:
        self._keep(task, self._changes())

    @contextlib.contextmanager
    def running(self, node: CommandNode, task: Task) -> Iterator[None]:
        self._set_up(task)
        try:
            yield
        finally:
            changes = self._changes()
            # A check may format the task's files, and adds none to them.
            kept = changes.intersection(self.changed_paths(task)) if node.edges else changes
            self._leave(changes - kept)
            self._keep(task, kept)

    def changed_paths(self, task: Task) -> list[str]:
        return sorted(self._git.differences(task.base, task.result))

    def diff(self, task: Task) -> str:
        patch = self._git.run("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", task.base, task.result)
        return patch.decode(errors="replace")
