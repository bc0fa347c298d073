"""Adds our hooks to repositories and takes them out again. Nobody else's hook is moved or edited."""

import contextlib
import os
from typing import NamedTuple

from ...state import client
from ...state.base.errors import LookoutError
from ...state.git import registry, spool
from ...state.git.runner import Git, GitError
from . import config_hooks, hook_files, neighbours, scripts
from .plan import plans
from .site import locate, shared_git_dir, working_trees
from .status import HooksStatus, failed, status_of


class Removal(NamedTuple):
    folder: str
    removed: bool
    lines_left: list[str]  # Files in which the user has added a line of ours.
    error: str | None = None


def _warm(roots: list[str]) -> None:
    # Only a head start, so a daemon that fails is not waited for again at each repository.
    with contextlib.suppress(LookoutError, OSError):
        for root in roots:
            client.ask({"op": "sync", "cwd": root})


def _install(git: Git, root: str) -> HooksStatus:
    try:
        site = locate(git, root)
        # First, so that `uninstall` finds an installation that stopped half way.
        registry.git_dirs.add(site.git_dir)
        registry.register(root)
        for plan in plans(git, site):
            for step in plan.steps:
                step()
    except (LookoutError, OSError) as error:
        return failed(root, error)
    return status_of(git, root)


def install(folder: str) -> list[HooksStatus]:
    """In the repository that holds a folder, or in the checkouts in it. One's failure does not stop the others."""
    git = Git()
    roots = working_trees(git, folder)
    if roots:
        scripts.write_callable_scripts()
    statuses = [_install(git, root) for root in roots]
    _warm(roots)
    return statuses


def _remove_from(git: Git, git_dir: str) -> bool:
    entries = config_hooks.read(git, git_dir)
    files = [path for event in scripts.EVENTS for path in hook_files.ours_in(git_dir, event)]
    for event in entries:
        config_hooks.remove(git, git_dir, event)
    for path in files:
        hook_files.remove(path)
    registry.git_dirs.discard(git_dir)
    return bool(entries or files)


def _uninstall(git: Git, root: str) -> Removal:
    try:
        site = locate(git, root)
        removed = _remove_from(git, site.git_dir)
    except (LookoutError, OSError) as error:
        return Removal(root, False, [], str(error))
    lines = [neighbours.file_with_added_line(site, event) for event in scripts.EVENTS]
    return Removal(root, removed, list(filter(None, lines)))


def _git_dir_or_none(git: Git, folder: str) -> str | None:
    try:
        return shared_git_dir(git, folder) if os.path.lexists(os.path.join(folder, ".git")) else None
    except GitError:
        return None


def uninstall(folder: str) -> list[Removal]:
    """A repository's worktrees share its hooks, so all of them lose them."""
    git = Git()
    removals = [_uninstall(git, root) for root in working_trees(git, folder)]
    emptied = {_git_dir_or_none(git, removal.folder) for removal in removals if not removal.error} - {None}
    for root in registry.registered():
        if _git_dir_or_none(git, root) in emptied:
            registry.unregister(root)
    return removals


def uninstall_everywhere() -> list[Removal]:
    """Lists the repositories that lost hooks or failed to. The spool reveals those that have moved."""
    git = Git()
    trees = {_git_dir_or_none(git, root) for root in {*registry.registered(), *spool.folders()}}
    removals = []
    for git_dir in sorted({*registry.git_dirs.paths(), *filter(None, trees)}):
        folder = git_dir.removesuffix("/.git")
        try:
            if not os.path.exists(os.path.join(git_dir, "config")):
                registry.git_dirs.discard(git_dir)
            elif _remove_from(git, git_dir):
                removals.append(Removal(folder, True, []))
        except (LookoutError, OSError) as error:
            removals.append(Removal(folder, False, [], str(error)))
    for root in registry.registered():
        registry.unregister(root)
    scripts.remove_callable_scripts()
    return removals
