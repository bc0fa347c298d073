"""Where a cast runs: its project, its working tree and the kind of repository."""

import os
import shutil
from typing import Literal, NamedTuple

from ...state.base.paths import ancestors, project_folder


class Site(NamedTuple):
    cwd: str
    folder: str  # Holds .pi/pi-materia.json and, by default, the artifacts.
    root: str  # The top of the working tree; `folder` when there is no repository.
    has_git: bool
    has_jj: bool

    @property
    def vcs(self) -> Literal["git", "jj"] | None:
        if self.has_jj and (not self.has_git or shutil.which("jj")):
            return "jj"
        return "git" if self.has_git else None


def find_site(cwd: str) -> Site:
    cwd = os.path.realpath(cwd)
    folder = project_folder(cwd)
    # Pi's own ~/.pi does not make everything under the home folder one project.
    if folder == os.path.realpath(os.path.expanduser("~")):
        folder = cwd
    for root in ancestors(cwd):
        has_git, has_jj = (os.path.exists(os.path.join(root, name)) for name in (".git", ".jj"))
        if has_git or has_jj:
            return Site(cwd, folder, root, has_git, has_jj)
    return Site(cwd, folder, folder, False, False)
