"""The merge, rebase or other operation in progress, from the files that `git status` itself reads."""

import os
import re
from typing import NamedTuple

from ....state.git.runner import Git, GitError
from ....state.records import Operation
from ...git_process import run_git
from .config import Config


class InProgress(NamedTuple):
    operation: Operation | None = None
    branch: str | None = None
    source: str | None = None


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""


def _branch(text: str) -> str | None:
    return None if re.fullmatch("|detached HEAD|[0-9a-f]{40,64}", text) else text.removeprefix("refs/heads/")


def read_autostashes(config: Config) -> tuple[str, ...]:
    """A rebase or merge that has stopped holds these outside the list of stashes."""
    names = "rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"
    return tuple(filter(None, (_first_line(f"{config.dirs.own}/{name}") for name in names)))


async def read_operation(git: Git, root: str, config: Config, branch: str | None) -> InProgress:
    git_dir = config.dirs.own
    names = set(os.listdir(git_dir))
    if "rebase-apply" in names and os.path.exists(f"{git_dir}/rebase-apply/applying"):
        return InProgress("am", branch)
    for folder in names & {"rebase-apply", "rebase-merge"}:
        rebased, onto = (_first_line(f"{git_dir}/{folder}/{name}") for name in ("head-name", "onto"))
        return InProgress("rebase", _branch(rebased), onto[:8] or None)
    if "MERGE_HEAD" in names:
        named = re.match(r"Merge [\w -]+ '(\S+)'", _first_line(f"{git_dir}/MERGE_MSG"))
        return InProgress("merge", branch, named[1] if named else _first_line(f"{git_dir}/MERGE_HEAD")[:8])
    # A series of picks is still in progress after the user has committed one of them by hand.
    next_step = _first_line(f"{git_dir}/sequencer/todo").partition(" ")[0] if "sequencer" in names else None
    steps: list[tuple[Operation, str, str]] = [
        ("cherry-pick", "CHERRY_PICK_HEAD", "pick"),
        ("revert", "REVERT_HEAD", "revert"),
    ]
    for operation, ref, step in steps:
        commit = _first_line(f"{git_dir}/{ref}") if ref in names else ""
        # Another ref store keeps these refs too. Git writes MERGE_MSG whenever it stops at one.
        if not config.refs_in_files and "MERGE_MSG" in names:
            try:
                commit = (await run_git(git, root, "rev-parse", "--verify", "--quiet", ref)).decode()
            except GitError:
                commit = ""
        if commit or next_step == step:
            return InProgress(operation, branch, commit[:8] or None)
    if "BISECT_LOG" in names:
        return InProgress("bisect", _branch(_first_line(f"{git_dir}/BISECT_START")))
    return InProgress()
