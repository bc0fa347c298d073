"""Asks git for a status or a tree diff, and parses the answer."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from ....state.git.runner import Git
from ...git_process import run_git
from ...tasks import paced
from .crowds import Crowd

ABSENT = ""
# It would load the whole index, and has no use for it.
TREE_DIFF = "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"


class Row(NamedTuple):
    """A tracked path that git reports. The letters are those of `git status --porcelain=v2`."""

    staged: str
    unstaged: str
    head_mode: int
    head_blob: str
    # What the index has, if a change is staged.
    staged_mode: int = 0
    staged_blob: str = ABSENT
    origin: str | None = None
    conflicted: bool = False


class Difference(NamedTuple):
    old_blob: str
    new_blob: str
    new_mode: int
    old_mode: int


Diff = dict[str, Difference]


class Head(NamedTuple):
    commit: str | None = None
    branch: str | None = None
    upstream: str | None = None
    ahead: int = 0
    behind: int = 0
    upstream_gone: bool = False


@dataclass
class Status:
    head: Head = field(default_factory=Head)
    rows: dict[str, Row] = field(default_factory=dict)
    # Each untracked row, and the files that it stands for. A nested repository or a crowd ends in a slash.
    untracked: dict[str, set[str]] = field(default_factory=dict)
    # The rows of `untracked` that git does not print.
    unreported: set[str] = field(default_factory=set)
    crowds: dict[str, Crowd] = field(default_factory=dict)
    # At least the ignored files beside tracked ones.
    ignored: set[str] = field(default_factory=set)
    # Among the folders with nothing tracked in them.
    marker_folders: set[str] = field(default_factory=set)
    untracked_in_submodule: bool = False


def _blob(text: str) -> str:
    return text if text.strip("0") else ABSENT


def _head(headers: dict[str, str]) -> Head:
    commit, branch = headers.get("branch.oid"), headers.get("branch.head")
    ahead, behind = (int(count[1:].replace("?", "0")) for count in headers.get("branch.ab", "+0 -0").split())
    commit, branch = None if commit == "(initial)" else commit, None if branch == "(detached)" else branch
    upstream = headers.get("branch.upstream")
    # Git gives no distance before the first commit either.
    return Head(commit, branch, upstream, ahead, behind, bool(upstream and commit) and "branch.ab" not in headers)


def literal(paths: list[str]) -> list[str]:
    return ["--", *(f":(literal){path}" for path in paths)]


async def read_status(git: Git, root: str, *options: str) -> Status:
    output = await run_git(git, root, "status", "--porcelain=v2", "--branch", "-z", *options)
    status, headers = Status(), {}
    records = iter(os.fsdecode(output).split("\0")[:-1])
    async for record in paced(records, 1000):
        kind = record[0]
        if kind == "?":
            status.untracked[record[2:]] = {record[2:]}
        elif kind == "!":
            status.ignored.add(record[2:])
        elif kind == "#":
            key, _, headers[key] = record[2:].partition(" ")
        elif kind == "u":
            fields = record.split(" ", 10)
            status.rows[fields[10]] = Row("U", "U", int(fields[4], 8), _blob(fields[8]), conflicted=True)
        else:
            fields = record.split(" ", 8 if kind == "1" else 9)
            status.untracked_in_submodule |= fields[2][3] == "U"
            origin = next(records) if kind == "2" else None
            staged, unstaged = fields[1]
            in_index = (0, ABSENT) if staged == "." else (int(fields[4], 8), _blob(fields[7]))
            status.rows[fields[-1]] = Row(staged, unstaged, int(fields[3], 8), _blob(fields[6]), *in_index, origin)
    status.head = _head(headers)
    return status


async def read_tree_diff(git: Git, root: str, old: str, new: str) -> Diff:
    return await parse_tree_diff(await run_git(git, root, *TREE_DIFF, old, new, without_index=True))


async def parse_tree_diff(output: bytes) -> Diff:
    fields = os.fsdecode(output).split("\0")
    diff = {}
    async for record, path in paced(zip(fields[:-1:2], fields[1::2], strict=True), 1000):
        old_mode, mode, before, after, _ = record[1:].split(" ")
        diff[path] = Difference(_blob(before), _blob(after), int(mode, 8), int(old_mode, 8))
    return diff
