"""Compares a tree with its record. Staging, committing or ignoring a file is no change to it."""

import os
import stat
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from ...state.base.paths import parent_of
from ...state.store.disk import OnDisk, read_from_disk
from ...state.store.records import LARGEST_KEPT, FileChange, Version, from_git, unread_id
from ..stamps import changed_ns
from ..trees.contents import Fingerprint
from ..trees.dirty_files import DirtyFile
from ..trees.git.crowds import is_crowded
from ..trees.git.index import GITLINK
from ..trees.git.porcelain import ABSENT, Diff, Difference
from ..watching.folders import lineage
from .keeper import Keeper
from .pacing import Pacing
from .provenance import with_provenance_of

CLEAN = Version(committed=True)
_GONE = OnDisk(Version())
# A crowd before it grew into one, or after most of it has gone.
_SMALL_FOLDER = Version(unread_id("folder"), stat.S_IFDIR, 0, "folder")


class Finding(NamedTuple):
    """A change that has no author yet. `path` is from the root."""

    path: str
    before: Version
    after: Version
    changed_ns: int = 0


def _committed(blob: str, mode: int, size: int = -1, signature: str = "") -> Version:
    return Version(blob, mode, size, signature, committed=True) if blob else CLEAN


def _differ(before: Version, after: Version) -> bool:
    # Of a mode, git knows the kind of file and one bit.
    known_bits = stat.S_IFMT(0o177777) | (stat.S_IXUSR if before.committed else 0o7777)
    changed_bits = (before.mode ^ after.mode) & known_bits
    is_link = stat.S_ISLNK(before.mode) and stat.S_ISLNK(after.mode)
    return not before.same_as(after) or (bool(changed_bits) and not is_link)


def _is_untouched(was: Version, now: DirtyFile) -> bool:
    content, signature = now.fingerprint
    if content == "" or not was.exists:
        return content == was.content
    by_signature = content is None or was.is_unread
    return was.mode == now.mode and (was.signature == signature if by_signature else was.content == content)


class Survey:
    """One pass. `updates` is what becomes of the baseline, before any change is given its author."""

    def __init__(self, root: str, keeper: Keeper, pacing: Pacing, between_heads: Diff, since: int | None) -> None:
        """A file that is older than `since` was there at the last look. None at the first."""
        self._root = root
        self._keeper = keeper
        self._pacing = pacing
        self._between_heads = between_heads
        self._since = since
        self._behind_links = {"": False}
        # In the paths that begin so, files that were there all along may have come into view.
        self.uncovered: tuple[str, ...] = ()
        self._findings: list[Finding] = []
        # What is still on disk, but is no longer listed as it was.
        self._unlisted: dict[str, Version] = {}
        self._former_crowds: list[str] = []
        self.staged: list[FileChange] = []
        self.updates: dict[str, Version] = {}
        self.floods: set[str] = set()
        # In no commit, and no longer listed.
        self.hidden: dict[str, Version] = {}

    @property
    def findings(self) -> list[Finding]:
        """Files are not new for having been part of a crowd, nor is a crowd that was listed file by file."""
        former = tuple(self._former_crowds)
        return [
            self._with_earlier_files(found) if found.path.endswith("/") and not found.before.exists else found
            for found in self._findings
            if found.before.exists or not found.path.startswith(former)
        ]

    def _with_earlier_files(self, crowd: Finding) -> Finding:
        earlier = [was for path, was in self._unlisted.items() if path.startswith(crowd.path)]
        is_doubtful = any(was.doubtful or was.session for was in earlier)
        return crowd._replace(before=replace(_SMALL_FOLDER, doubtful=is_doubtful)) if earlier else crowd

    def heed_rule_files(self, candidates: Iterable[str]) -> None:
        """One that has only been moved with its folder covers what it covered before."""
        for path in candidates:
            if path.endswith(".gitignore") and not 0 < changed_ns(f"{self._root}/{path}") < (self._since or 0):
                self.uncovered += (path[: path.rfind("/") + 1],)

    async def examine(self, path: str, was: Version | None, now: DirtyFile | None, must_read: bool) -> None:
        if now and self._is_behind_link(path):
            now = now._replace(fingerprint=Fingerprint(ABSENT, ""), mode=0, size=0)
        if now:
            await self._examine_dirty(path, was, now, must_read)
        elif was and path.endswith("/"):
            self._examine_former_crowd(path, was)
        elif was:
            self._examine_cleaned(path, was)

    def _is_behind_link(self, path: str) -> bool:
        """A link has replaced one of its folders. To git the file is gone, and what lies there is not this tree's."""
        folder = parent_of(path)
        if folder not in self._behind_links:
            self._behind_links[folder] = os.path.islink(f"{self._root}/{folder}") or self._is_behind_link(folder)
        return self._behind_links[folder]

    async def _examine_dirty(self, path: str, was: Version | None, now: DirtyFile, must_read: bool) -> None:
        if was and not must_read and _is_untouched(was, now):
            after = replace(was, base=now.head_blob, signature=now.fingerprint.signature)
        else:
            before = was or self._as_committed(path, now)
            if self._pacing.is_flood(path, now, before.size):
                self.floods.add(path)
            is_gone = self._is_behind_link(path)
            found = _GONE if is_gone else await self._keeper.take(path, now, before, path in self.floods)
            if not (found.version.exists or is_gone) and self._is_out_of_reach(path):
                return
            after = replace(found.version, base=now.head_blob)
            if _differ(before, after) and (was or self._is_newly_changed(path, before, now)):
                self._findings.append(
                    Finding(path, before, after, found.changed_ns and self._came_at(path, found.changed_ns))
                )
                self._pacing.charge(path, after.size)
            elif was:
                after = with_provenance_of(was, after)
        after = await self._with_staged(path, was, now, after)
        if after != was:
            self.updates[path] = after

    def _as_committed(self, path: str, now: DirtyFile) -> Version:
        if moved := self._between_heads.get(path):
            return _committed(moved.old_blob, moved.old_mode)
        return _committed(now.head_blob, now.head_mode, now.head_size)

    def _is_newly_changed(self, path: str, before: Version, now: DirtyFile) -> bool:
        if now.fingerprint.content == before.content and not (before.mode ^ now.mode) & stat.S_IXUSR:
            return False
        if self._since is None or now.fingerprint.content == "" or now.ctime_ns >= self._since:
            return True
        return not path.startswith(self.uncovered) and self._came_at(path, now.ctime_ns) >= self._since

    def _came_at(self, path: str, written: int) -> int:
        """An old file is new here only if a folder above it was moved in."""
        since = self._since
        if since is None or written >= since:
            return written
        times = (changed_ns(f"{self._root}/{folder}") for folder in lineage(parent_of(path)))
        return min((time for time in times if time >= since), default=written)

    def _is_out_of_reach(self, path: str) -> bool:
        """A folder above it cannot be entered, so it may well be there."""
        try:
            os.lstat(f"{self._root}/{path}")
        except OSError as error:
            return isinstance(error, PermissionError)
        return False

    async def _with_staged(self, path: str, was: Version | None, now: DirtyFile, after: Version) -> Version:
        blob = now.staged_blob if now.unstaged and now.staged_mode != GITLINK else ""
        if blob and blob != after.content and not (was and was.staged == blob):
            blob, is_new = await self._keeper.take_staged(path, blob)
            if is_new:
                staged = from_git(blob, now.staged_mode, now.head_blob)
                self.staged.append(FileChange(f"{self._root}/{path}", staged, after))
        blob = "" if blob == after.content else blob
        return after if after.staged == blob else replace(after, staged=blob)

    def _examine_cleaned(self, path: str, was: Version) -> None:
        """It is as HEAD has it, or is ignored now."""
        largest = -1 if was.is_unread else min(was.size, LARGEST_KEPT)
        found = _GONE if self._is_behind_link(path) else read_from_disk(f"{self._root}/{path}", largest)
        after = found.version
        if not after.exists and self._is_out_of_reach(path):
            return
        self.updates[path] = CLEAN
        blob = self._between_heads[path].new_blob if path in self._between_heads else was.base
        if not _differ(was, after):
            self._unlisted[path] = was
            if was.exists and not blob:
                self.hidden[path] = was
            return
        if blob or not after.exists:
            after = _committed(blob if after.exists else "", after.mode, after.size, after.signature)
        self._findings.append(Finding(path, was, after, found.changed_ns))

    def _examine_former_crowd(self, path: str, was: Version) -> None:
        self.updates[path] = CLEAN
        self._former_crowds.append(path)
        folder = f"{self._root}/{path}"
        if self._is_behind_link(path) or not os.path.isdir(folder):
            self._findings.append(Finding(path, was, CLEAN))
        elif is_crowded(folder):
            self._unlisted[path] = was
        else:
            self._findings.append(Finding(path, was, _SMALL_FOLDER))

    def _was_there(self, path: str) -> bool:
        """As an ignored file was, which has been committed by force."""
        written = changed_ns(f"{self._root}/{path}")
        return written > 0 and self._came_at(path, written) < (self._since or 0)

    def add_swapped(self, path: str, moved: Difference) -> None:
        """A file that was clean and is clean, while HEAD moved."""
        if GITLINK not in (moved.old_mode, moved.new_mode) and (moved.old_blob or not self._was_there(path)):
            before, after = _committed(moved.old_blob, moved.old_mode), _committed(moved.new_blob, moved.new_mode)
            self._findings.append(Finding(path, before, after))


def vanished(root: str, files: Mapping[str, Version]) -> list[Finding]:
    """What has become of the uncommitted files of a tree that is no longer one."""
    findings = []
    for path, was in files.items():
        if was.exists and not os.path.lexists(f"{root}/{path}"):
            findings.append(Finding(path, was, CLEAN))
    return findings
