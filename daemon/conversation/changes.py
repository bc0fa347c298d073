"""What changed in a tree since a conversation's baseline: its HEAD, and the fingerprints of its dirty files."""

import contextlib
import os
from dataclasses import dataclass, field
from typing import NamedTuple

from ...state.git.reflog import Move, moves_between
from ...state.git.runner import GitError
from ...state.journal import Memory
from ..stamps import CLOCK_SLACK_NS
from ..tasks import paced
from ..trees.contents import Fingerprint, Reader
from ..trees.dirty_files import DirtyFile, LogPosition
from ..trees.git.porcelain import ABSENT, Diff
from ..trees.git.repository import Repository
from ..trees.tree import Snapshot, Tree
from ..watching.folders import lineage, parent_of


class Position(NamedTuple):
    head: str | None = None
    branch: str | None = None
    reflog_mark: str = ""
    operation: str | None = None
    stashes: str = ""

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Position":
        if not (repo := snapshot.summary):
            return cls()
        return cls(repo.head, repo.branch, snapshot.reflog_mark, repo.operation, " ".join(snapshot.stashes))


class Change(NamedTuple):
    """None stands for a file as HEAD has it."""

    was: Fingerprint | None
    now: DirtyFile | None


@dataclass
class TreeChanges:
    tree: Tree
    before: Position
    after: Position
    files: dict[str, Change] = field(default_factory=dict)
    # None if HEAD moved and the reflog does not say how.
    moves: list[Move] | None = field(default_factory=list)
    between_heads: Diff = field(default_factory=dict)
    was_dirty: set[str] = field(default_factory=set)
    # A command of the conversation ran meanwhile.
    in_command: bool = False


async def diff_or_nothing(tree: Tree, old: str | None, new: str | None) -> Diff:
    """A commit that the baseline names may have been pruned since."""
    if isinstance(tree, Repository) and old != new:
        with contextlib.suppress(GitError):
            return await tree.commits.diff(old, new)
    return {}


async def advance_baseline(
    tree: Tree, memory: Memory, followed_to: LogPosition | None, since: int
) -> TreeChanges | None:
    """Moves the baseline, which held at `since`, up to the tree as it is now. None at the first sight of a tree."""
    assert tree.snapshot
    table = f"dirty {tree.root}"
    baseline, after = memory.tables[table], Position.of(tree.snapshot)
    before = memory.tables["positions"].get(tree.root)
    # Copied before the first wait, since the tree may refresh meanwhile.
    paths = tree.dirty.changed_since(followed_to)
    if paths is None:
        current: dict[str, DirtyFile | None] = dict.fromkeys(baseline) | tree.dirty.files
    else:
        current = {path: tree.dirty.files.get(path) for path in paths}
    memory.set("positions", tree.root, list(after))

    touched = {}
    async for path, now in paced(current.items(), 500):
        was = baseline.get(path)
        memory.set(table, path, now and list(now.fingerprint))
        if before and (was or now) and not (was and now and now.fingerprint.same_as(Fingerprint(*was))):
            touched[path] = Change(was and Fingerprint(*was), now)
    if not before:
        return None

    changes = TreeChanges(tree, Position(*before), after)
    if changes.before[:3] != after[:3] and isinstance(tree, Repository):
        entries = await tree.commits.reflog("HEAD")
        changes.moves = moves_between(entries, changes.before.head, changes.before.reflog_mark, after.reflog_mark)
        if not changes.moves and changes.before[:2] != after[:2]:
            changes.moves = None
        changes.between_heads = await diff_or_nothing(tree, changes.before.head, after.head)
        changes.was_dirty = {path for path in baseline if path not in touched}
        changes.was_dirty.update(path for path, change in touched.items() if change.was)
    await _keep_real_changes(changes, touched, baseline, since - CLOCK_SLACK_NS)
    return changes


async def _keep_real_changes(changes: TreeChanges, touched: dict[str, Change], dirty: dict, since: int) -> None:
    """Staging, committing or ignoring a file changes whether it is dirty, and not its content."""
    root, reader = changes.tree.root, Reader(changes.tree.hash_name)
    new_ignore_rules = any(path.endswith(".gitignore") for path in touched)
    async for path, change in paced(touched.items(), 200):
        was, now = change
        if was and not now:
            real = not was.same_as(reader.look(f"{root}/{path}", was, since).fingerprint)
        elif now and not was:
            old_blob = changes.between_heads[path].old_blob if path in changes.between_heads else now.head_blob
            real = now.fingerprint.content != old_blob
            if real and now.fingerprint.content != ABSENT and now.ctime_ns < since:
                # An old file is new here only if a folder above it was moved in.
                real = not new_ignore_rules and any(_is_newer(f"{root}/{up}", since) for up in lineage(parent_of(path)))
        else:
            real = True
        if real:
            changes.files[path] = change
    async for path, (old_blob, new_blob, _) in paced(changes.between_heads.items(), 1000):
        if path not in touched and path not in dirty and old_blob != new_blob:
            changes.files[path] = Change(None, None)


def _is_newer(path: str, since: int) -> bool:
    try:
        return os.lstat(path).st_ctime_ns >= since
    except OSError:
        return True
