"""Run by pre-commit for an agent's commit. Refuses it once if the branch was switched and the agent was not told."""

import os
import sys
from hashlib import sha256

from ...state.base.paths import private_dir, runtime_dir
from ...state.base.text import safe_line
from ...state.git import reflog, spool
from ...state.git.runner import Git
from ...state.settings import load_settings
from ...state.store.database import Store
from ...state.store.memories import latest_memory
from ...state.store.policy import load_policy

REFUSED = 77


def refusal(session: str, root: str) -> str | None:
    saved = latest_memory(Store(load_policy().limit), session)
    known = saved and saved.memory.trees.get(root)
    if not (saved and known and load_settings().for_folder(root).features["commit_guard"]):
        return None
    told_branch = known.told.branch
    branch = os.fsdecode(Git().run(root, "branch", "--show-current", timeout=5)).strip() or None
    if branch == told_branch:
        return None
    # A switch while the agent's tools ran may be its own, unless a hook saw somebody else make it.
    start = saved.memory.spool or spool.position()
    authors = {event.session for event in spool.events_since(start, root) if reflog.is_switch(event)}
    was_switched_before = known.at_tools is not None and known.at_tools.branch != told_branch
    if not was_switched_before and authors <= {session}:
        return None
    if not _is_first_refusal(f"{session} {root} {known.told.reflog_mark} {start} {branch}"):
        return None
    was, now = (safe_line(name or "a detached HEAD") for name in (told_branch, branch))
    return (
        f"pi-lookout: commit refused. The branch was switched from {was} to {now} since you were last told.\n"
        f"Your changes are as you left them. If the commit belongs on {now}, run it again."
    )


def _is_first_refusal(switch: str) -> bool:
    record = os.path.join(private_dir(f"{runtime_dir()}/refusals"), sha256(os.fsencode(switch)).hexdigest()[:24])
    try:
        os.close(os.open(record, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    return True


if __name__ == "__main__" and (reason := refusal(os.environ["PI_SESSION_ID"], os.getcwd())):
    print(reason, file=sys.stderr)
    sys.exit(REFUSED)
