"""Whether our hooks run in a repository, and what would mend it."""

import shlex
from typing import NamedTuple

from ...state.base.problems import Problem
from ...state.git import registry
from ...state.git.runner import Git, GitError
from . import config_hooks, neighbours
from .plan import HookPlan, Way, plans
from .site import HookSite, locate, working_trees


class HooksStatus(NamedTuple):
    root: str
    ways: dict[str, Way]  # For the events at which our hook runs.
    wanted: bool  # `hooks install` was run here. If not, the one problem is that it was not.
    problems: list[Problem]


def _event_problem(git: Git, site: HookSite, plan: HookPlan) -> Problem | None:
    if plan.way is None and not plan.steps:
        return neighbours.advice(site, plan.event)
    if plan.way == "git config" and (key := config_hooks.switched_off_by(git, site.root, plan.event)):
        mend = shlex.join(["git", "-C", site.root, "config", key, "true"])
        return Problem(f"{plan.event} is switched off by {key}.", mend)
    return None


def _status(git: Git, site: HookSite) -> HooksStatus:
    install = shlex.join(["pi-lookout", "hooks", "install", site.root])
    found = plans(git, site)
    ways: dict[str, Way] = {plan.event: plan.way for plan in found if plan.way}
    registered = site.git_dir in registry.git_dirs.paths()
    if not (ways or registered):
        return HooksStatus(site.root, ways, False, [Problem("The git hooks are not installed.", install)])
    problems = []
    if stale := [plan.event for plan in found if plan.steps]:
        problems.append(Problem(f"Missing or out of date: {', '.join(stale)}.", install))
    if not registered:
        problems.append(Problem("The repository is not registered: it moved, or our state was deleted.", install))
    problems += filter(None, (_event_problem(git, site, plan) for plan in found))
    return HooksStatus(site.root, ways, True, problems)


def failed(root: str, error: Exception) -> HooksStatus:
    mend = shlex.join(["git", "-C", root, "status"]) if isinstance(error, GitError) else "Make that path writable."
    return HooksStatus(root, {}, True, [Problem(str(error), mend)])


def status_of(git: Git, root: str) -> HooksStatus:
    try:
        return _status(git, locate(git, root))
    except GitError as error:
        return failed(root, error)


def status(folder: str) -> list[HooksStatus]:
    """Of the repository that holds a folder, or of the checkouts in it. Empty if there is none."""
    git = Git()
    return [status_of(git, root) for root in working_trees(git, folder)]
