"""How each hook runs in a repository, and what installing would change. `install` acts on it; `status` reports it.

An event has one way at a time, so it is recorded once even where an old and a new git share the repository.
A file that already runs our hook comes first, because every git runs it.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from ...state.git.runner import Git
from . import config_hooks, hook_files, neighbours, scripts
from .site import HookSite

Way = Literal["git config", "hook file", "added line"]


class HookPlan(NamedTuple):
    event: str
    way: Way | None  # How it runs today.
    steps: list[Callable[[], None]]


def _plan(git: Git, site: HookSite, event: str, entry_is_current: bool | None) -> HookPlan:
    """`entry_is_current` is None when git's configuration has no entry for the event."""
    place, slot = neighbours.place_for(site, event), site.slot(event)
    write_entry = partial(config_hooks.write, git, site.git_dir, event)
    remove_entry = [] if entry_is_current is None else [partial(config_hooks.remove, git, site.git_dir, event)]
    if site.owns_hooks_dir and hook_files.is_ours(place):
        renew = [] if hook_files.is_current(place, event) else [partial(hook_files.renew, place, event)]
        return HookPlan(event, "hook file", [*renew, *remove_entry])
    if neighbours.file_with_added_line(site, event):
        script_is_current = scripts.block(event) in hook_files.content(scripts.callable_script(event))
        renew = [] if script_is_current else [scripts.write_callable_scripts]
        return HookPlan(event, "added line", [*renew, *remove_entry])
    if site.has_config_hooks:
        way = None if entry_is_current is None else "git config"
        return HookPlan(event, way, [] if entry_is_current else [write_entry])
    if site.owns_hooks_dir and not os.path.lexists(slot):
        return HookPlan(event, None, [partial(hook_files.fill, slot, event), *remove_entry])
    return HookPlan(event, None, [write_entry] if entry_is_current is False else [])


def plans(git: Git, site: HookSite) -> list[HookPlan]:
    entries = config_hooks.read(git, site.git_dir)
    return [_plan(git, site, event, entries.get(event)) for event in scripts.EVENTS]
