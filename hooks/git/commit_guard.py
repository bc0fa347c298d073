"""Run by pre-commit for an agent's commit. Refuses it once if the branch was switched and the agent was not told."""

import os
import sys

from ...state.base.text import safe_line
from ...state.git import reflog, spool
from ...state.git.runner import Git
from ...state.journal import Memory, journals_dir, session_name
from ...state.settings import load_settings

REFUSED = 77


def refusal(session: str, root: str) -> str | None:
    tables = Memory.latest(session).tables
    if root not in tables["told"] or not load_settings().for_folder(root).features["commit_guard"]:
        return None
    _, told_branch, told_mark = tables["told"][root]
    branch = os.fsdecode(Git().run(root, "branch", "--show-current", timeout=5)).strip() or None
    if branch == told_branch:
        return None
    # A switch while the agent's tools ran may be its own, unless a hook saw somebody else make it.
    start = tables["hooks"].get("spool", spool.position())
    authors = {event.session for event in spool.events_since(start, root) if reflog.is_switch(event)}
    if root not in tables["switched"] and authors <= {session}:
        return None
    if not _first_refusal(session, f"{root} {told_mark} {start} {branch}"):
        return None
    was, now = (safe_line(name or "a detached HEAD") for name in (told_branch, branch))
    return (
        f"pi-lookout: commit refused. The branch was switched from {was} to {now} since you were last told.\n"
        f"Your changes are as you left them. If the commit belongs on {now}, run it again."
    )


def _first_refusal(session: str, switch: str) -> bool:
    record = f"{journals_dir()}/{session_name(session)}/refused-{session_name(switch)}"
    try:
        os.close(os.open(record, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    return True


if __name__ == "__main__" and (reason := refusal(os.environ["PI_SESSION_ID"], os.getcwd())):
    print(reason, file=sys.stderr)
    sys.exit(REFUSED)
