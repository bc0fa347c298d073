"""macOS grants ~/Documents and the like to each program apart, so a daemon may be denied what its client can read."""

import asyncio
import errno
import os
import sys
import time
from functools import partial

from ...state.base.paths import ancestors
from ...state.git.gitfile import named_git_dir
from ..tasks import in_thread

HAS_PRIVACY_CONTROLS = sys.platform == "darwin"
_LONGEST_WAIT = 1.0
_REMEDY = "To have it start from this terminal, run: pi-lookout service uninstall; pi-lookout daemon stop"
# For each folder: the look that has not come back yet, and when it began.
_probes: dict[str, tuple[asyncio.Future[str | None], float]] = {}


def _git_folders_named_above(cwd: str) -> list[str]:
    """A linked worktree's lies elsewhere."""
    return [git_dir for folder in ancestors(cwd) if (git_dir := named_git_dir(folder))]


def _denied_folder(cwd: str) -> str | None:
    """A stat succeeds all the same. A listing fails with EPERM, where a folder's mode would give EACCES."""
    for folder in (cwd, *_git_folders_named_above(cwd)):
        try:
            os.scandir(folder).close()
        except OSError as error:
            if error.errno == errno.EPERM:
                return folder
    return None


async def denial(cwd: str) -> str | None:
    """Why this process cannot answer for the folder. In a thread, since the call waits while macOS asks the user."""
    now = time.monotonic()
    if cwd not in _probes:
        _probes[cwd] = in_thread(partial(_denied_folder, cwd)), now
        _probes[cwd][0].add_done_callback(lambda _: _probes.pop(cwd))
    probe, since = _probes[cwd]
    await asyncio.wait([probe], timeout=max(since + _LONGEST_WAIT - now, 0))
    if not probe.done():
        return f"macOS has not yet let the daemon read {cwd}. If a dialog asks for your consent, answer it."
    return (folder := probe.result()) and f"macOS does not let the daemon read {folder}. {_REMEDY}"
