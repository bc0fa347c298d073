"""What kind of place a folder is: in a repository, a directory of checkouts, or neither."""

import contextlib
import os
import re
import time
from typing import NamedTuple

from ..state.base.errors import LookoutError
from ..state.base.files import read_user_file
from ..state.base.paths import ancestors, project_folder
from ..state.git.gitfile import named_git_dir
from ..state.git.runner import Git, GitError, visible_subfolders
from .stamps import Stamps
from .trees.git.repository import is_too_wide

MOST_CHECKOUTS = 500
_BARE = re.compile(rb"^\s*bare\s*=\s*(true|yes|on|1)\s*$", re.MULTILINE | re.IGNORECASE)
_LOCATING_TIMEOUT = 5.0


class Layout(NamedTuple):
    project: str
    repository: str | None = None
    checkouts: tuple[str, ...] = ()
    plain_folder: str | None = None
    problem: str | None = None
    # A Jujutsu repository with no .git of its own.
    jj: str | None = None
    # The repository's git folder, where exported variables and not a .git lead to it.
    git_dir: str | None = None


class LayoutFinder:
    """Finds a folder's layout, and tells in a few system calls whether it still holds."""

    def __init__(self, cwd: str, git: Git) -> None:
        self._cwd = cwd
        self._git = git
        environment = git.environment
        self._home = environment.get("HOME", "/")
        ceilings = environment.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
        self._ceilings = {os.path.realpath(ceiling) for ceiling in ceilings if os.path.isabs(ceiling)}
        self._facts: dict[str, bool] = {}
        self._read: list[Stamps] = []

    def _exists(self, *parts: str) -> bool:
        path = os.path.join(*parts)
        self._facts[path] = os.access(path, os.F_OK)
        return self._facts[path]

    def _forget_implied_facts(self) -> None:
        """A path exists only while the folders above it do."""
        implied = {folder for path, exists in self._facts.items() if exists for folder in ancestors(path)[1:]}
        self._facts = {path: exists for path, exists in self._facts.items() if path not in implied}

    def still_holds(self) -> bool:
        for path, existed in self._facts.items():
            if os.access(path, os.F_OK) != existed:
                return False
        return not (self._read and any(files.changed({}) for files in self._read))

    def find(self) -> Layout:
        """It may run git, so it belongs in a thread."""
        self._facts, self._read = {}, []
        if not self._exists(self._cwd):
            return Layout(self._cwd)
        project = project_folder(self._cwd)
        if self._git.exported.keys() & {"GIT_DIR", "GIT_WORK_TREE"}:
            return self._as_exported(project)
        broken = jj = None
        for folder in ancestors(self._cwd):
            if folder in self._ceilings and folder != self._cwd:
                break
            if self._exists(folder, ".git"):
                if self._is_bare(folder):
                    break
                if not os.path.isdir(f"{folder}/.git") or self._exists(folder, ".git", "HEAD"):
                    self._forget_implied_facts()
                    return Layout(project, repository=folder, jj=jj)
                broken = broken or folder
            elif not jj and self._exists(folder, ".jj"):
                jj = folder
            self._exists(folder, ".pi")
        checkouts = self._checkouts()
        if broken and not checkouts:
            return Layout(project, repository=broken)
        if len(checkouts) > MOST_CHECKOUTS:
            problem = f"{self._cwd} holds more than {MOST_CHECKOUTS} checkouts. Start Pi in one of them."
            return Layout(project, problem=problem)
        plain = next((folder for folder in (project, self._cwd) if not is_too_wide(folder, self._home)), None)
        return Layout(project, None, checkouts, plain, jj=jj)

    def _as_exported(self, project: str) -> Layout:
        """If git finds no working tree, the repository's own refresh gets the same complaint."""
        git = self._git.aimed()
        try:
            root, git_dir = (
                os.path.realpath(os.fsdecode(git.run(self._cwd, "rev-parse", question, timeout=_LOCATING_TIMEOUT)[:-1]))
                for question in ("--show-toplevel", "--absolute-git-dir")
            )
        except GitError:
            return Layout(project, repository=self._cwd)
        self._exists(root)
        return Layout(project, repository=root, git_dir=git_dir)

    def _is_bare(self, folder: str) -> bool:
        """Whether its .git is, or names, a repository with no working tree. A linked worktree's has no config."""
        read_at = time.time_ns()
        git_dir = named_git_dir(folder) or f"{folder}/.git"
        with contextlib.suppress(LookoutError):
            configs = [f"{git_dir}/config", f"{git_dir}/config.worktree"]
            if any(_BARE.search(read_user_file(config) or b"") for config in configs):
                self._read.append(Stamps([f"{folder}/.git", *configs], read_at))
                return True
        return False

    def _checkouts(self) -> tuple[str, ...]:
        self._read.append(Stamps([self._cwd], time.time_ns()))
        try:
            folders = visible_subfolders(self._cwd)
        except OSError:
            return ()
        return tuple(folder for folder in folders if self._exists(folder, ".git") and not self._is_bare(folder))
