"""Where a repository keeps its hooks."""

import os
import re
from typing import NamedTuple

from ...state.base.errors import LookoutError
from ...state.base.paths import ancestors
from ...state.git.runner import Git, GitError, checkouts


class HookSite(NamedTuple):
    root: str
    git_dir: str  # The one that all its worktrees share.
    hooks_dir: str  # Where git looks for hook files, after core.hooksPath and symbolic links.
    has_config_hooks: bool

    @property
    def owns_hooks_dir(self) -> bool:
        """Any other folder may be tracked, or serve other repositories."""
        return self.hooks_dir == os.path.join(self.git_dir, "hooks")

    def slot(self, event: str) -> str:
        return os.path.join(self.hooks_dir, event)


def _path(git: Git, folder: str, *option: str) -> str:
    # One path a call, since a path may hold a newline.
    answer = os.fsdecode(git.run(folder, "rev-parse", *option)).removesuffix("\n")
    return os.path.realpath(os.path.join(folder, answer))


def shared_git_dir(git: Git, folder: str) -> str:
    return _path(git, folder, "--git-common-dir")


def locate(git: Git, root: str) -> HookSite:
    git_dir = shared_git_dir(git, root)
    version = tuple(map(int, re.findall(rb"\d+", git.run(root, "version"))[:2]))
    config_is_shared = os.path.islink(os.path.join(git_dir, "config"))
    hooks_dir = _path(git, root, "--git-path", "hooks")
    return HookSite(root, git_dir, hooks_dir, version >= (2, 54) and not config_is_shared)


def working_trees(git: Git, folder: str) -> list[str]:
    """The working tree that holds a folder, or else the checkouts directly in it."""
    if not os.path.isdir(folder):
        raise LookoutError(f"{folder} is not a folder.", "Name a repository, or a folder of checkouts.")
    folder = os.path.realpath(folder)
    try:
        return [_path(git, folder, "--show-toplevel")]
    except GitError:
        if found := checkouts(folder):
            return found
        if not git.program or any(os.path.lexists(os.path.join(above, ".git")) for above in ancestors(folder)):
            raise
    return []
