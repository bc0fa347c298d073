"""Removes old casts."""

import os
import shutil
import time

from ...state.base.errors import LookoutError
from ...state.base.paths import is_within
from ...state.base.text import counted
from .cast.artifacts import Artifacts, all_casts
from .isolation.checkouts import remove_trees
from .loadout.loading import Resolved
from .loadout.trust import Grant
from .presence import TreeLock
from .site import Site

_DAY = 24 * 60 * 60


def prune(resolved: Resolved, days: float, unfinished: bool, dry_run: bool) -> str:
    """Returns what to tell the user."""
    removed, recent, resumable = [], 0, 0
    with TreeLock(resolved.site.root):  # Keeps a resume from taking up a cast as it goes.
        if not dry_run:
            remove_trees(resolved.site)
        for cast in all_casts(resolved.artifact_dir):
            if not _belongs_to(cast, resolved.site):
                continue
            if not unfinished and cast.has_state and not cast.load().is_over:
                resumable += 1
            elif time.time() - os.path.getmtime(cast.folder) < days * _DAY:
                recent += 1
            else:
                removed.append(cast.id)
                if not dry_run:
                    Grant(cast.folder).remove()
                    shutil.rmtree(cast.folder)
    lines = [f"{'Would remove' if dry_run else 'Removed'} {counted(len(removed), 'cast')}."]
    lines += [f"  {id}" for id in removed]
    if recent:
        lines.append(f"Kept {counted(recent, 'cast')} newer than --days {days:g}.")
    if resumable:
        lines.append(f"Kept {counted(resumable, 'cast')} that can be resumed; --unfinished includes those.")
    return "\n".join(lines)


def _belongs_to(cast: Artifacts, site: Site) -> bool:
    """An artifactDir can be shared with other projects, and with folders that merely have a time for a name."""
    if os.path.islink(cast.folder):
        return False
    if not cast.has_state:
        return is_within(cast.folder, site.folder) and os.path.isfile(os.path.join(cast.folder, "config.resolved.json"))
    try:
        return cast.site().root == site.root
    except LookoutError:
        return False
