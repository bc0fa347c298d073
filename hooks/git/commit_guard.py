"""Run by pre-commit for an agent's commit. Refuses it once if the branch was switched and the agent was not told."""

import os
import sys

from ...state import reflog, spool
from ...state.git import Git
from ...state.journal import Memory, journals_dir, session_name
from ...state.settings import load_settings
from ...state.text import safe_line

REFUSED = 77


def refusal(session: str, root: str) -> str | None:
    tables = Memory.latest(session).tables
    if root not in tables["told"] or not load_settings().for_folder(root).features["commit_guard"]:
        return None
    told_head, told_branch, told_mark = tables["told"][root]
    git = Git()
    branch = os.fsdecode(git.run(root, "branch", "--show-current", timeout=5)).strip() or None
    if branch == told_branch:
        return None
    entries = list(reflog.parse_log(git.run(root, *reflog.log_arguments("HEAD"), timeout=5)))
    moves = reflog.moves_between(iter(entries), told_head, told_mark, None) or []
    events = spool.events_since(tables["hooks"].get("spool", spool.position()), root)
    if not any(move.kind == "checkout" for move in reflog.moves_of_others(moves, events, session)):
        return None
    if not _first_refusal(session, f"{root} {told_mark} {branch}"):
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
