"""One tree's part of the record: its baseline, and the steps that lead from each look to the next."""

import asyncio
import os
import time
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from msgspec.structs import replace

from ...state.store.baselines import UNKNOWN_HEAD, Mark, clear_files, read_files, read_mark, write_baseline
from ...state.store.database import Store
from ...state.store.policy import Policy
from ...state.store.records import FileChange, Kind, Step, Version
from ...state.store.steps import add_step, changes_of, latest_time, make_room_for, steps_after
from ..stamps import CLOCK_SLACK_NS
from ..tasks import paced
from ..trees.dirty_files import DirtyFile, LogPosition, Updates
from ..trees.git.config import Config
from ..trees.git.porcelain import Diff
from ..trees.git.repository import Repository
from ..trees.tree import Tree
from .attribution import Attribution, Verdict
from .blind_look import BlindLook
from .bulk import huge_folders
from .editors_files import is_editors_file
from .git_objects import diff_or_nothing
from .hidden import HiddenFiles
from .keeper import Keeper
from .pacing import Pacing
from .provenance import Origins
from .storage import Storage
from .survey import Finding, Survey, vanished

# A look at a quiet moment may have been this far behind the disk.
_LAG_NS = 1_000_000_000
_MANY_FILES = 20
_MOST_RECENT = 50
_LARGEST_RECENT = 200
_UNKEPT = "SELECT path FROM files WHERE root = ? AND content != '' AND content NOT IN (SELECT id FROM contents)"


class Moment(Enum):
    QUIET = "nobody is waiting"
    SYNC = "a client is waiting"
    BEFORE_TOOL = "a tool that can write is waiting"


class Look(NamedTuple):
    """The circumstances of one look at the trees, which are at least as new as `as_of`."""

    storage: Storage
    policy: Policy
    attribution: Attribution
    moment: Moment
    as_of: int


class Entry(NamedTuple):
    step: Step
    changes: list[FileChange]


class Ledger:
    def __init__(self, root: str) -> None:
        self.root = root
        # At the last look. It is read anew when .git/info/exclude or the global ignore file changes.
        self._config: Config | None = None
        # The uncommitted files, by their paths from the root, and those of their contents that stand only in the index.
        self.files: dict[str, Version] = {}
        self.staged: dict[str, str] = {}
        self.mark: Mark | None = None
        # The time of the last step.
        self.latest = 0
        # The baseline held at this time.
        self.checked_at = 0
        # Files that were written too often to be recorded or copied yet.
        self.deferred: set[str] = set()
        # Another process may have written since the store was last read.
        self.is_stale = True
        # While git gives no answer.
        self.blind: BlindLook | None = None
        # Every step after `_recent_since`, so that a turn need not ask the store.
        self._recent: list[Entry] = []
        self._recent_since = 0
        self._followed: LogPosition | None = None
        self._kept_under: tuple[Policy, Store, int] | None = None
        self._huge_folders: set[str] = set()
        self._hidden = HiddenFiles(root)
        self._pacing = Pacing()
        self._lock = asyncio.Lock()

    def reread(self, store: Store) -> None:
        self.is_stale, self.latest = False, max(self.latest, latest_time(store, self.root))
        self._recent, self._recent_since = [], self.latest
        mark = read_mark(store, self.root)
        if mark != self.mark:
            self.files, self.staged = {}, {}
            self._adopt(mark, read_files(store, self.root))
            self._followed, self.checked_at = None, mark.looked_at - _LAG_NS if mark else 0

    def entries_after(self, storage: Storage, after: int) -> Iterator[Entry]:
        if after >= self._recent_since:
            return iter([entry for entry in self._recent if entry.step.time > after])
        steps = steps_after(storage.flush(), self.root, after)
        return (Entry(step, changes_of(storage.store, step.id)) for step in steps)

    def move_to(self, store: Store) -> None:
        """Carries the baseline over to a store that takes the place of one that failed."""
        stored = read_mark(store, self.root)
        if self.mark and not (stored and stored.looked_at > self.mark.looked_at):
            make_room_for(store, len(self.files))
            clear_files(store, self.root)
            write_baseline(store, self.root, self.mark, self.files)
        self.is_stale, self._kept_under = True, None

    def _adopt(self, mark: Mark | None, updates: dict[str, Version]) -> None:
        self.mark = mark
        for path, version in updates.items():
            if version.committed:
                self.files.pop(path, None)
            else:
                self.files[path] = version
            if version.staged:
                self.staged[path] = version.staged
            else:
                self.staged.pop(path, None)

    def _is_current(self, tree: Tree) -> bool:
        followed = self._followed
        has_followed = followed and followed.log is tree.dirty.log and followed.length == len(followed.log)
        return bool(has_followed and self.mark and self.mark.head == _head_of(tree) and not self.deferred)

    async def advance(self, tree: Tree, look: Look) -> None:
        """Records what has changed. If another process turns out to have done so first, the ledger is left stale."""
        if self.is_stale and not self._lock.locked():
            self.reread(look.storage.flush())
        unkept = self._unkept(tree, look) if look.moment is Moment.BEFORE_TOOL else set()
        if unkept or self._lock.locked() or not self._is_current(tree):
            async with self._lock:
                await self._record(tree, look, unkept)
        if look.moment is not Moment.QUIET:
            self.checked_at = look.as_of
            if self.mark and (deleted := self._hidden.take_deleted()):
                self._write(look, self.mark.head, deleted, {}, [])

    async def advance_blindly(self, tree: Repository, look: Look, named: list[str]) -> None:
        """Records what can be found without git. The next look with git takes up whatever this one misses."""
        if self._lock.locked() and not self.blind:
            return  # Whoever holds it is waiting for git.
        async with self._lock:
            if self.is_stale:
                self.reread(look.storage.flush())
            blind = self.blind = self.blind or BlindLook(tree)
            await blind.begin()
            head, between_heads = self.mark.head if self.mark else UNKNOWN_HEAD, {}
            if blind.committed:
                head = blind.committed.head
                between_heads = blind.committed.diff_from(_last_head(self.mark, head))
            candidates = await blind.changes(self.files, self.checked_at, named, between_heads)
            huge = huge_folders({path: file for path, file in candidates.items() if file})
            survey = self._survey(Keeper(look.storage, look.policy, tree, huge, blind.ignored), between_heads)
            async for path, now in paced(candidates.items(), 50):
                await survey.examine(path, self.files.get(path), now, False)
            await self._conclude(look, head, survey, candidates, between_heads)
            self._followed, self.checked_at = None, self.checked_at or look.as_of

    async def _conclude(
        self, look: Look, head: str | None, survey: Survey, examined: Updates, between_heads: Diff
    ) -> None:
        async for path, moved in paced(between_heads.items(), 1000):
            if path not in self.files and not examined.get(path):
                survey.add_swapped(path, moved)
        if survey.updates or survey.findings or not self.mark or self.mark.head != head:
            self._write(look, head, survey.findings, survey.updates, survey.staged)
        self._hidden.drop(survey.updates.keys() | between_heads.keys())
        self._hidden.add(survey.hidden)

    def _survey(self, keeper: Keeper, between_heads: Diff) -> Survey:
        since = self.checked_at - CLOCK_SLACK_NS if self.mark else None
        return Survey(self.root, keeper, self._pacing, between_heads, since)

    def _unkept(self, tree: Tree, look: Look) -> set[str]:
        """Standing files that were erased, or that the settings have only now allowed, as far as there is room."""
        store = look.storage.store
        kept_under = look.policy, store, store.erasures
        if kept_under == self._kept_under:
            return set()
        self._kept_under = kept_under
        look.storage.flush()
        paths = [os.fsdecode(path) for (path,) in store.sql.execute(_UNKEPT, (os.fsencode(self.root),))]
        if len(paths) > _MANY_FILES:
            self._huge_folders = huge_folders(tree.dirty.files)
        keeper, room, unkept = (
            Keeper(look.storage, look.policy, tree, self._huge_folders, tree.ignored),
            store.capacity - store.used,
            set(),
        )
        for path in paths:
            size = self.files[path].size if path in self.files else room + 1
            if size <= room and keeper.may_keep(path, size):
                room -= size
                unkept.add(path)
        return unkept

    def _candidates(self, tree: Tree, more: set[str]) -> dict[str, DirtyFile | None]:
        paths = tree.dirty.changed_since(self._followed)
        if paths is None:
            return dict.fromkeys(self.files) | tree.dirty.files
        return {path: tree.dirty.files.get(path) for path in paths | more}

    def _weigh_folders(self, tree: Tree, candidates: dict[str, DirtyFile | None]) -> dict[str, DirtyFile]:
        """Returns the files of the folders that are no longer too large to copy."""
        were_huge = self._huge_folders
        if len(candidates) > _MANY_FILES or (were_huge and None in candidates.values()):
            self._huge_folders = huge_folders(tree.dirty.files)
        shrunk = tuple(f"{folder}/" for folder in were_huge - self._huge_folders)
        return {path: file for path, file in tree.dirty.files.items() if path.startswith(shrunk)} if shrunk else {}

    async def _record(self, tree: Tree, look: Look, unkept: set[str]) -> None:
        mark = self.mark
        if mark and self._followed is None and look.as_of < mark.looked_at <= time.time_ns():
            return  # Another process has had a later look than ours.
        if self.blind and look.moment is Moment.QUIET and tree.refreshed_at < self.blind.looked_at:
            return  # Git's answer is older than the record.
        was_blind, self.blind = self.blind is not None or (mark is not None and mark.head == UNKNOWN_HEAD), None
        # Copied before the first wait, since the tree may refresh meanwhile.
        position, head = tree.dirty.position, _head_of(tree)
        must_read = unkept | self.deferred
        candidates = self._candidates(tree, must_read)
        uncopied = self._weigh_folders(tree, candidates)
        candidates |= uncopied
        must_read.update(uncopied)
        old_head = _last_head(mark, head)
        between_heads = await diff_or_nothing(tree, old_head, head)

        survey = self._survey(Keeper(look.storage, look.policy, tree, self._huge_folders, tree.ignored), between_heads)
        # As when .git has been deleted, or made anew.
        has_lost_history = bool(old_head and old_head != head and not between_heads)
        config = tree.config if isinstance(tree, Repository) else None
        survey.uncovered = ("",) if has_lost_history or was_blind or self._config not in (None, config) else ()
        survey.heed_rule_files(candidates)
        self._config = config
        waiting = set()
        async for path, now in paced(candidates.items(), 50):
            may_wait = look.moment is Moment.QUIET and path not in between_heads
            if now and may_wait and self._pacing.must_wait(path, now):
                waiting.add(path)
            else:
                await survey.examine(path, self.files.get(path), now, path in must_read)
        await self._conclude(look, head, survey, candidates, between_heads)
        self._followed, self.deferred = position, waiting | survey.floods

    def record_vanished(self, look: Look) -> None:
        """The tree's folder is gone, or is no longer a repository."""
        self.reread(look.storage.flush())
        if self.mark and (findings := vanished(self.root, self.files)):
            self._write(look, self.mark.head, findings, {finding.path: finding.after for finding in findings}, [])

    def inherit(self, look: Look, path: str, content: str) -> None:
        """The file has turned out to hold the work that was in `content`."""
        version = self.files.get(path)
        if self.mark and version and (version.session or is_editors_file(path)) and not version.inherited:
            self._write(look, self.mark.head, [], {path: replace(version, inherited=content)}, [])

    def disinherit(self, look: Look, path: str) -> None:
        """Nothing is left in the file of the work that its session found there."""
        if self.mark and (version := self.files.get(path)) and version.inherited:
            self._write(look, self.mark.head, [], {path: replace(version, inherited="")}, [])

    def _write(
        self,
        look: Look,
        head: str | None,
        findings: list[Finding],
        updates: dict[str, Version],
        staged: list[FileChange],
    ) -> None:
        old, entries = self.mark, []
        for verdict, changes in self._judge(look, findings, updates).items():
            kind: Kind = "change" if old or verdict.calls else "found"
            step = Step(self.root, 0, kind, verdict.author, list(verdict.calls), _last_head(old, head), head)
            entries.append(self.remember(Entry(step, changes)))
        if staged:
            entries.append(Entry(Step(self.root, self._next_time(), "staged", "outside", [], head, head), staged))
        mark = Mark(max(look.as_of, old.looked_at + 1), old.since, head) if old else Mark(look.as_of, look.as_of, head)
        self._adopt(mark, updates)

        def write(store: Store) -> None:
            make_room_for(store, len(findings) + len(updates))
            store.begin()
            # A store that has just taken another's place has been given the newest baseline already.
            stored = read_mark(store, self.root)
            if stored not in (old, self.mark):
                self.is_stale = True
                return
            for entry in entries:
                add_step(store, *entry)
            if stored == old:
                write_baseline(store, self.root, mark, updates)

        look.storage.later(write)

    def _next_time(self) -> int:
        self.latest = max(time.time_ns(), self.latest + 1)
        return self.latest

    def remember(self, entry: Entry) -> Entry:
        """Gives a new step its time. The caller writes it."""
        entry.step.time = self._next_time()
        self._recent.append(entry)
        while self._recent and (len(self._recent) > _MOST_RECENT or len(self._recent[0].changes) > _LARGEST_RECENT):
            self._recent_since = self._recent.pop(0).step.time
        return entry

    def _judge(
        self, look: Look, findings: list[Finding], updates: dict[str, Version]
    ) -> dict[Verdict, list[FileChange]]:
        """Gives each change its author, in `updates` too."""
        by_verdict: dict[Verdict, list[FileChange]] = {}
        changes = [FileChange(f"{self.root}/{found.path}", found.before, found.after) for found in findings]
        recent = (change for entry in self._recent for change in entry.changes)
        origins = Origins(look.storage, changes, recent, self.checked_at - CLOCK_SLACK_NS)
        for (path, before, after, changed_ns), change in zip(findings, changes, strict=True):
            verdict = look.attribution.judge(self.root, change.path, after, changed_ns, self.mark is None)
            after = origins.of(change, verdict)
            if path in updates and not updates[path].committed:
                after = updates[path] = replace(after, staged=updates[path].staged)
            if not verdict.is_recorded:
                key = Verdict(verdict.author, verdict.calls)
                by_verdict.setdefault(key, []).append(FileChange(change.path, before, after))
        return by_verdict


def _last_head(mark: Mark | None, head: str | None) -> str | None:
    """Where it is not known, HEAD is taken not to have moved."""
    return mark.head if mark and mark.head != UNKNOWN_HEAD else head


def _head_of(tree: Tree) -> str | None:
    return tree.snapshot.summary.head if tree.snapshot and tree.snapshot.summary else None
