"""Where one turn takes place: the conversation's own workspace, and the other working trees that it has gone to."""

import os
from collections.abc import Callable, Iterator
from typing import Protocol

from ...state.base.paths import ancestors, is_within
from ...state.base.text import safe_line
from ...state.git.gitfile import linked_worktrees
from ...state.protocol import ToolUse
from ...state.rules.shell.places import (
    cleans_repositories,
    folders_entered,
    named_paths,
    names,
    removed_paths,
    written_paths,
)
from ...state.rules.shell.runs import check_run
from ...state.store.memory import Position
from ..configuration import Configuration
from ..trees.folder_rules import lines_in
from ..trees.git.repository import Repository, is_too_wide
from ..trees.tree import Tree
from ..workspace import Workspace

MOST_FOLLOWED = 8
_MOST_FOLDERS_TRIED = 20


class Visitor(Protocol):
    """Opens other working trees as the agent's own environment sees them."""

    @property
    def search_path(self) -> str | None: ...

    def visit(self, root: str) -> Workspace: ...

    def is_trusted(self, root: str) -> bool: ...


def position_of(tree: Tree) -> Position:
    snapshot = tree.snapshot
    if not snapshot or not (summary := snapshot.summary):
        return Position()
    return Position(summary.head, summary.branch, snapshot.reflog_mark, summary.operation, snapshot.stashes)


def folders_of(tool: ToolUse, home: Workspace) -> list[str]:
    """Where a call writes, or moves to."""
    cwd = home.cwd
    if tool.ended:
        # The command may have made the tree that it entered.
        return folders_entered(tool.command, cwd)[:_MOST_FOLDERS_TRIED] if tool.kind == "command" else []
    if tool.kind == "command":
        written = (path if os.path.isdir(path) else os.path.dirname(path) for path in written_paths(tool.command, cwd))
        folders = [*folders_entered(tool.command, cwd), *written, *_worktrees_removed(tool.command, home)]
        return list(dict.fromkeys(folders))[:_MOST_FOLDERS_TRIED]
    return [os.path.dirname(tool.path)] if tool.kind in ("edit", "write", "talk") else []


def _worktrees_removed(command: str, home: Workspace) -> list[str]:
    """Also where it names only a glob, a folder above them, or nothing at all."""
    removed = removed_paths(command, home.cwd)
    if "clean" in command and cleans_repositories(command):
        removed.append(home.layout.repository or home.cwd)
    is_by_git = "worktree" in command and check_run(command, ["git worktree remove"], True, home.cwd)
    if not (removed or is_by_git):
        return []
    linked = linked_worktrees(_common_dir(home))
    found = [root for root in linked if names(removed, root)]
    if is_by_git:
        named = named_paths(command, home.cwd)
        # Git takes the last names of a worktree's path for the whole.
        endings = tuple(path.removeprefix(home.cwd) for path in named)
        by_path = [path for path in named if os.path.isfile(f"{path}/.git")]
        found += by_path + [root for root in linked if root.endswith(endings)] or linked
    return found


def real_path(folder: str, cwd: str) -> str:
    """`cwd` has no link in it, and most folders below it have none either."""
    below = folder
    while len(below) > len(cwd) and not os.path.islink(below):
        below = below.rpartition("/")[0]
    return folder if below == cwd else os.path.realpath(folder)


def with_trees_entered(followed: tuple[str, ...], tools: list[ToolUse], home: Workspace) -> tuple[str, ...]:
    """A new tree takes the place of the one that was entered longest ago, unless these tools work in both."""
    entered = set()
    for tool in tools:
        for folder in folders_of(tool, home):
            root = _working_tree_of(folder if tool.path else real_path(folder, home.cwd), home)
            if root:
                entered.add(root)
                followed = (*(other for other in followed if other != root), root)
    return followed[-max(MOST_FOLLOWED, len(entered)) :]


def with_submodules_of_broken(followed: tuple[str, ...], home: Workspace) -> tuple[str, ...]:
    """A repository that git refuses holds no inner trees, though git may well answer in those."""
    for tree in home.trees:
        for line in lines_in([f"{tree.root}/.gitmodules"]) if tree.error else ():
            key, _, path = line.partition("=")
            root = os.path.realpath(os.path.join(tree.root, path.strip()))
            is_submodule = key.strip() == "path" and root.startswith(tree.root + "/") and os.path.exists(f"{root}/.git")
            if is_submodule and root not in followed and len(followed) < MOST_FOLLOWED:
                followed = (*followed, root)
    return followed


def _working_tree_of(folder: str, home: Workspace) -> str | None:
    """None for the conversation's own."""
    layout = home.layout
    for above in ancestors(folder):
        if above == layout.repository or above in layout.checkouts:
            return None
        if os.access(f"{above}/.git", os.F_OK):
            return None if is_too_wide(above, os.path.expanduser("~")) else above
    return None


def _common_dir(workspace: Workspace) -> str | None:
    tree = workspace.trees[0] if workspace.layout.repository and workspace.trees else None
    return tree.config.dirs.common if isinstance(tree, Repository) and tree.config else None


class Scene:
    def __init__(self, home: Workspace, followed: dict[str, Workspace], trees: list[Tree], visitor: Visitor) -> None:
        """`trees` are those that git has answered for in time."""
        self.home = home
        self.followed = followed
        self.visitor = visitor
        self.cwd = home.cwd
        self.workspaces = [home, *followed.values()]
        self.trees = {tree.root: tree for tree in trees}
        late = (tree for one in self.workspaces if not one.all_confirmed for tree in one.unanswered(trees))
        self.late_trees = [tree for tree in late if tree.root not in self.trees]
        self.late_roots = {tree.root for tree in self.late_trees}

    @property
    def roots(self) -> tuple[str, ...]:
        """Whether or not git has answered."""
        return (*self.trees, *sorted(self.late_roots))

    def is_on(self, feature: str) -> bool:
        return self.home.configuration.features[feature]  # pyright: ignore[reportArgumentType]

    def tree_of(self, path: str) -> Tree | None:
        for folder in ancestors(path)[1:]:
            if folder in self.trees:
                return self.trees[folder]
        return None

    def follows(self, path: str) -> bool:
        """Whether a change to this file would show in the record."""
        tree = self.tree_of(path)
        return tree is not None and tree.follows(path[len(tree.root) + 1 :])

    def shown(self, path: str) -> str:
        """As short as the model could give it to a tool. Not yet safe to show."""
        if is_within(path, self.cwd) and path != self.cwd:
            return path[len(self.cwd.rstrip("/")) + 1 :]
        relative = os.path.relpath(path, self.cwd)
        return path if relative.startswith("../../") or len(relative) >= len(path) else relative

    def name(self, path: str) -> str:
        return safe_line(self.shown(path))

    def followed_with_rules(self, is_wanted: Callable[[Workspace], bool]) -> Iterator[Workspace]:
        """A reminder is an order to the model, so a stranger's tree gives none."""
        for root, workspace in self.followed.items():
            common = _common_dir(workspace)
            if is_wanted(workspace) and (
                (common and common == _common_dir(self.home)) or self.visitor.is_trusted(root)
            ):
                yield workspace

    async def configurations_for(self, paths: list[str]) -> list[Configuration]:
        """Those whose rules hold for changes at or below these paths."""
        workspaces = [self.home, *self.followed_with_rules(lambda workspace: bool(workspace.configuration.rules_by_id))]
        for checkout in self.home.layout.checkouts:
            if any(is_within(path, checkout) for path in paths):
                workspaces.append(self.visitor.visit(checkout))
                await workspaces[-1].sync(0)
        by_file = {workspace.configuration.rules_file: workspace.configuration for workspace in reversed(workspaces)}
        return [configuration for configuration in reversed(by_file.values()) if configuration.rules_by_id]
