"""Looks after the files that the record cannot see: in a tree that git gives no answer for, and inside a huge folder.

Any of them may be an ignored secret. So they are held in memory before a tool, and stored only if it destroys them.
"""

import contextlib
import glob
import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from ...state.base.paths import is_within
from ...state.protocol import ToolUse
from ...state.rules.shell.places import edits_in_place
from ...state.store.disk import OnDisk, read_from_disk
from ...state.store.presences import Claim
from ...state.store.records import LARGEST_KEPT, FileChange, Version, unread_id
from ..stamps import CLOCK_SLACK_NS
from ..tasks import paced
from ..trees.folder_rules import FolderRules
from ..trees.ignored_files import LARGEST as LARGEST_IGNORED
from ..trees.tree import Tree
from ..watching.folders import lineage, parent_of
from .change_notes import is_editors_file
from .context import Context
from .losses import Loss, is_generated, was_moved
from .survival import Work, is_discarded

_MOST_SEARCHED = 20_000
_MOST_HELD = 500
_MOST_MATCHES = 200


class _Held(NamedTuple):
    root: str
    file: OnDisk


class _Probe(NamedTuple):
    """What a command names inside a huge folder, which may be a pattern, and what that stands for."""

    root: str
    crowd: str
    written: str
    matches: list[str]


def _matches(written: str) -> list[str]:
    return [written] if os.path.lexists(written) else list(islice(glob.iglob(written), _MOST_MATCHES))


def _walk(root: str, tops: Iterable[str], rules: FolderRules) -> Iterator[str]:
    """Files and folders, the shallow ones first."""
    folders = deque(tops)
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                if is_folder and entry.name != ".git" and not rules.ignores(f"{entry.path[len(root) + 1 :]}/"):
                    folders.append(entry.path)
                yield entry.path


def _candidates(tree: Tree, claim: Claim, rules: FolderRules) -> Iterator[str]:
    """The likeliest first: what the tool names, what events have named, and then the rest of the tree."""
    root, schedule = tree.root, tree.schedule
    named = [*claim.files, *chain.from_iterable(map(_matches, claim.written))]
    named = [path for path in named if path.startswith(root + "/") and "/.git/" not in f"{path[len(root) :]}/"]
    yield from named
    if not claim.files:
        for events in filter(None, (schedule.due, schedule.running and schedule.running.events)):
            yield from [f"{root}/{name}" for name in events.files]
        yield from islice(_walk(root, named, rules), _MOST_SEARCHED // 2)
        yield from _walk(root, [root], rules)


def _may_be_work(path: str, name: str, rules: FolderRules, since: int, room: int) -> bool:
    try:
        info = os.lstat(path)
    except OSError:
        return False
    if stat.S_ISDIR(info.st_mode) or info.st_ctime_ns < since or not 0 < info.st_size <= room or is_editors_file(path):
        return False
    if any(rules.ignores(f"{folder}/") for folder in lineage(parent_of(name))):
        return False
    return not rules.ignores(name) or (info.st_size <= LARGEST_IGNORED and not is_generated(path))


class BlindSpots:
    def __init__(self) -> None:
        self._held: dict[str, _Held] = {}
        self._probes: list[_Probe] = []
        self._losses: list[Loss] = []

    async def hold(self, context: Context, tool: ToolUse, claim: Claim) -> None:
        """Just before a tool that can write. An edit names the text that it replaces."""
        if tool.kind in ("edit", "talk") or claim.harmless:
            return
        for tree in context.scene.late_trees:
            if context.recorder.policy.is_on(tree.root):
                await self._hold_recent(context, tree, claim)
        for written in claim.written:
            self._probe_crowd(context, written)

    async def _hold_recent(self, context: Context, tree: Tree, claim: Claim) -> None:
        """An older file is as the record or a commit has it, unless it is ignored."""
        root, ledger, rules = tree.root, context.recorder.ledger(tree.root), FolderRules(tree.root)
        if ledger.is_stale:
            ledger.reread(context.store)
        room = LARGEST_KEPT - sum(held.file.version.size for held in self._held.values())
        async for path in paced(islice(_candidates(tree, claim, rules), _MOST_SEARCHED), 200):
            name = path[len(root) + 1 :]
            if len(self._held) >= _MOST_HELD:
                return
            since = 0 if name in tree.ignored.files else ledger.checked_at - CLOCK_SLACK_NS
            if path in self._held or not _may_be_work(path, name, rules, since, room):
                continue
            file, recorded = read_from_disk(path), ledger.files.get(name, Version())
            is_known = bool(claim.files) and context.knew(path, file.version.content)
            if file.data and not (is_known or recorded.same_as(file.version)):
                self._held[path], room = _Held(root, file), room - len(file.data)

    def _probe_crowd(self, context: Context, written: str) -> None:
        if not (tree := context.scene.tree_of(written)):
            return
        files = context.recorder.ledger(tree.root).files
        for folder in lineage(parent_of(written[len(tree.root) + 1 :])):
            crowd = files.get(f"{folder}/")
            if crowd and crowd.holds_work_of_others(context.memory.sessions):
                self._probes.append(_Probe(tree.root, f"{tree.root}/{folder}", written, _matches(written)))

    def check(self, context: Context) -> None:
        """After tools have run."""
        if not self._held:
            return
        is_substitution = any(edits_in_place(tool.command) for tool in context.commands)
        destroyed: dict[str, list[FileChange]] = {}
        for path, (root, file) in list(self._held.items()):
            now, text = read_from_disk(path), file.data or b""
            if now.version.same_as(file.version):
                continue
            del self._held[path]
            is_lost = not now.version.exists or is_discarded(Work(text, text, b""), now.data or b"", is_substitution)
            if is_lost and not was_moved(context, path, file.version):
                context.keep(root, path, text)
                destroyed.setdefault(root, []).append(FileChange(path, file.version, now.version))
        by_command = bool(context.commands)
        self._losses += [Loss(root, lost, by_command=by_command, is_blind=True) for root, lost in destroyed.items()]

    def take_losses(self, context: Context) -> list[Loss]:
        """Before a request, when nothing runs. The record's own losses come first."""
        for root, crowd, written, matches in self._probes:
            gone = [path for path in matches if not os.path.lexists(path)]
            is_told = any(is_within(crowd, path.rstrip("/")) for path in context.lost_paths)
            if gone and not is_told and not context.runs("mv", "git stash"):
                before = Version(unread_id(""), doubtful=True)
                self._losses.append(Loss(root, [FileChange(written, before, Version())]))
        losses, self._losses, self._held, self._probes = self._losses, [], {}, []
        return losses
