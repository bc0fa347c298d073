"""What kind of place a folder is: in a repository, a directory of checkouts, or neither."""

import os
import time
from typing import NamedTuple

from ..state.base.paths import ancestors, project_folder
from ..state.git.runner import visible_subfolders
from .stamps import Stamps
from .trees.git.repository import is_too_wide

MOST_CHECKOUTS = 500


class Layout(NamedTuple):
    project: str
    repository: str | None = None
    checkouts: tuple[str, ...] = ()
    plain_folder: str | None = None
    problem: str | None = None


class LayoutFinder:
    """Finds a folder's layout, and tells in a few system calls whether it still holds."""

    def __init__(self, cwd: str, environment: dict[str, str]) -> None:
        self._cwd = cwd
        self._home = environment.get("HOME", "/")
        ceilings = environment.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
        self._ceilings = {os.path.realpath(ceiling) for ceiling in ceilings if os.path.isabs(ceiling)}
        self._facts: dict[str, bool] = {}
        self._listing: Stamps | None = None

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
        return not (self._listing and self._listing.changed({}))

    def find(self) -> Layout:
        self._facts, self._listing = {}, None
        if not self._exists(self._cwd):
            return Layout(self._cwd)
        project, broken = project_folder(self._cwd), None
        for folder in ancestors(self._cwd):
            if folder in self._ceilings and folder != self._cwd:
                break
            if self._exists(folder, ".git"):
                if not os.path.isdir(f"{folder}/.git") or self._exists(folder, ".git", "HEAD"):
                    self._forget_implied_facts()
                    return Layout(project, repository=folder)
                broken = broken or folder
            self._exists(folder, ".pi")
        checkouts = self._checkouts()
        if broken and not checkouts:
            return Layout(project, repository=broken)
        if len(checkouts) > MOST_CHECKOUTS:
            problem = f"{self._cwd} holds more than {MOST_CHECKOUTS} checkouts. Start Pi in one of them."
            return Layout(project, problem=problem)
        plain = next((folder for folder in (project, self._cwd) if not is_too_wide(folder, self._home)), None)
        return Layout(project, None, checkouts, plain)

    def _checkouts(self) -> tuple[str, ...]:
        self._listing = Stamps([self._cwd], time.time_ns())
        try:
            folders = visible_subfolders(self._cwd)
        except OSError:
            return ()
        return tuple(folder for folder in folders if self._exists(folder, ".git"))
