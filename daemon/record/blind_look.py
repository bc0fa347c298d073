"""Finds a repository's changed files while git gives no answer, from HEAD, the index and the ignore files."""

import contextlib
import hashlib
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, islice

from ...state.base.paths import parent_of
from ...state.git.gitfile import named_git_dir
from ...state.git.ignore_rules import rule_of
from ...state.store.records import Version, content_id, unread_id
from ..stamps import CLOCK_SLACK_NS, Stamps, changed_ns
from ..tasks import paced
from ..trees.contents import Fingerprint, Reader
from ..trees.dirty_files import DirtyFile, DirtyFiles, Updates
from ..trees.folder_rules import FolderRules, global_ignore_file, lines_in
from ..trees.git.index import GITLINK, Index
from ..trees.git.index_file import IndexFile
from ..trees.git.porcelain import ABSENT, Diff
from ..trees.git.repository import Repository
from ..trees.git.tracked import Staged
from ..trees.ignored_files import ignored_updates
from ..watching.folders import lineage
from ..watching.watcher import Unwatchable
from .committed import Committed, read_committed

_MOST_SEARCHED = 20_000
# With neither HEAD nor an index, a file may have been committed. Undo must not take it for a new one.
_UNKNOWN_BLOB = unread_id("")


class BlindLook:
    """It lasts until git answers again. Paths are from the root."""

    def __init__(self, tree: Repository) -> None:
        self.ignored = DirtyFiles()
        self.looked_at = 0
        # The first time at which the record was known to hold.
        self._sighted_at = 0
        self._tree = tree
        self._root = tree.root
        self._git_dir = tree.config.dirs.own if tree.config else named_git_dir(tree.root) or f"{tree.root}/.git"
        self.committed: Committed | None = None
        self._index: Index | None = None
        self._index_file: Stamps | None = None
        self._ignore_files: list[str] = []
        self._rules = FolderRules(tree.root)

    async def begin(self) -> None:
        """Reads what the next `changes` compares with."""
        folds_case = self._tree.config is not None and not self._tree.config.exact_names
        self._rules = FolderRules(self._root, lines_in(await self._outer_rule_files()), folds_case)
        self.committed = read_committed(self._git_dir)
        await self._read_index()

    async def changes(self, recorded: Mapping[str, Version], since: int, named: list[str], moved: Diff) -> Updates:
        """Of the recorded files, those that a tool has `named`, that HEAD has `moved`, or that changed `since`."""
        self._sighted_at = self._sighted_at or since
        since, self.looked_at = max(since, self.looked_at) - CLOCK_SLACK_NS, time.time_ns()
        paths = {*recorded, *self.ignored.files, *self._tree.ignored.files, *islice(moved, _MOST_SEARCHED)}
        paths.update([path async for path in paced(self._search(recorded, since, named), 200) if path])
        updates: Updates = {}
        ignored = set()
        async for path in paced(sorted(paths), 50):
            was = recorded.get(path)
            if path.endswith("/"):
                updates |= {} if os.path.lexists(f"{self._root}/{path}") else {path: None}
            elif self._is_ignored(path, was):
                ignored.add(path)
                updates[path] = None
            else:
                updates[path] = self._as_dirty(path, was, since)
        self.ignored.apply(
            await ignored_updates(self._root, self.ignored, ignored, ignored.__contains__, self._rules.ignored_folders)
        )
        return {path: file for path, file in updates.items() if file or path in recorded}

    async def _outer_rule_files(self) -> list[str]:
        if self._tree.config:
            self._ignore_files = self._tree.config.ignore_files
        elif not self._ignore_files:
            # That of a linked worktree lies two folders below the common one.
            common = f"{self._git_dir}/../.." if os.path.exists(f"{self._git_dir}/commondir") else self._git_dir
            self._ignore_files = [await global_ignore_file(self._tree.git), f"{common}/info/exclude"]
        return self._ignore_files

    async def _read_index(self) -> None:
        if self._index_file and not self._index_file.changed({}):
            return
        self._index_file = Stamps([f"{self._git_dir}/index"], time.time_ns())
        index = self._index or Index(IndexFile(self._git_dir), hashlib.new(self._tree.hash_name).digest_size)
        self._index = None
        with contextlib.suppress(Unwatchable):
            await index.reload()
            self._index = index if index.count else None

    def _search(self, recorded: Mapping[str, Version], since: int, named: list[str]) -> Iterator[str]:
        """The likeliest first. An entry that is passed over comes as an empty path, so that it counts."""
        heard = [path for events in self._tree.schedule.pending for path in events.files][:_MOST_SEARCHED]
        is_open = cache(lambda folder: all(self._may_enter(above, recorded) for above in lineage(folder)))
        named = [path for path in named if is_open(parent_of(path))]
        folders = list(filter(is_open, named))

        def is_news(path: str) -> bool:
            return not 0 < changed_ns(f"{self._root}/{path}") < since and is_open(parent_of(path))

        return chain(
            named,
            (path if is_news(path) else "" for path in heard),
            islice(self._walk(folders, recorded, 0), _MOST_SEARCHED),
            islice(self._walk([""], recorded, since), _MOST_SEARCHED),
        )

    def _may_enter(self, folder: str, recorded: Mapping[str, Version]) -> bool:
        """Not a link, a crowd, another repository or an ignored folder."""
        path = f"{self._root}/{folder}"
        if os.path.basename(folder) == ".git" or os.path.islink(path) or os.path.lexists(f"{path}/.git"):
            return False
        return f"{folder}/" not in recorded and (self._is_tracked(folder) or not self._rules.leaves_out(folder))

    def _is_tracked(self, folder: str) -> bool:
        if self._index:
            return self._index.has_beneath(folder)
        return self.committed is not None and bool(self.committed.names_in(folder))

    def _walk(self, tops: Iterable[str], recorded: Mapping[str, Version], since: int) -> Iterator[str]:
        folders = deque((top, since) for top in tops)
        while folders:
            folder, since = folders.popleft()
            if has_new_names := changed_ns(f"{self._root}/{folder}") >= since:
                yield from self._deleted_in(folder)
            with contextlib.suppress(OSError), os.scandir(f"{self._root}/{folder}") as entries:
                for entry in entries:
                    path, is_recent = os.path.join(folder, entry.name), changed_ns(entry.path) >= since
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if is_folder and self._may_enter(path, recorded):
                        # The files of a folder that was moved here keep their times.
                        folders.append((path, 0 if is_recent and has_new_names else since))
                    is_wanted = not is_folder and entry.name != ".git" and (is_recent or entry.name.startswith("."))
                    yield path if is_wanted else ""

    def _deleted_in(self, folder: str) -> Iterator[str]:
        index, committed = self._index, self.committed
        for name in {*(index.names_in(folder) if index else ()), *(committed.names_in(folder) if committed else ())}:
            path = os.path.join(folder, name)
            if name and not os.path.lexists(f"{self._root}/{path}"):
                yield path
                yield from index.paths_in(path) if index else ()
                yield from committed.files_in(path) if committed else ()

    def _in_head(self, path: str, was: Version | None) -> Staged | None:
        """Where HEAD cannot be read, the record or the index stands in for it."""
        if self.committed and self.committed.knows(path):
            return self.committed.file(path)
        entry = self._index and self._index.entry(path)
        if was:
            return Staged(entry.mode if entry else 0, was.base) if was.base else None
        if entry:
            # What was written and listed since git last answered may only have been staged.
            is_new = 0 < self._sighted_at - CLOCK_SLACK_NS <= entry.mtime * 10**9 + entry.mtime_nanoseconds
            return Staged(entry.mode, _UNKNOWN_BLOB if is_new else entry.blob)
        return None if self._index or not os.path.lexists(f"{self._root}/{path}") else Staged(0, _UNKNOWN_BLOB)

    def _is_ignored(self, path: str, was: Version | None) -> bool:
        # Without the index, a file that a filter decrypts cannot be told from a changed one.
        if not (self._index or was) and self.committed and self.committed.file(path):
            return self._is_filtered(path)
        if (self._index and self._index.entry(path)) or (self.committed and self.committed.file(path)):
            return False
        if was and was.base:
            return False
        # Until the configuration has been read, a hidden file may be a secret under a rule that we cannot see.
        may_be_secret = not (was or self._tree.config) and os.path.basename(path).startswith(".")
        return may_be_secret or self._rules.ignores(path)

    def _is_filtered(self, path: str) -> bool:
        for folder in (*lineage(parent_of(path)), ""):
            lines = lines_in([os.path.join(self._root, folder, ".gitattributes")])
            rules = (rule_of(line.split()[0]) for line in lines if "filter=" in line)
            if any(rule and rule.matches(path.removeprefix(f"{folder}/")) for rule in rules):
                return True
        return False

    def _is_as_listed(self, path: str, blob: str) -> bool:
        """Whether the index has this blob for it, and it has not been touched since."""
        entry = self._index and self._index.entry(path)
        if not entry or entry.blob != blob:
            return False
        try:
            info = os.lstat(f"{self._root}/{path}")
        except OSError:
            return entry.skipped
        is_same_time = divmod(info.st_mtime_ns, 10**9) == (entry.mtime, entry.mtime_nanoseconds)
        return is_same_time and info.st_size == entry.size

    def _as_dirty(self, path: str, was: Version | None, since: int) -> DirtyFile | None:
        """None if the file is as HEAD has it."""
        mode, blob = self._in_head(path, was) or Staged(0, ABSENT)
        is_left_out = self._index is not None and self._index.in_sparse_folder(path)
        if mode == GITLINK or is_left_out or self._is_as_listed(path, blob):
            return None
        known = Fingerprint(was.content, was.signature) if was and was.exists and not was.is_unread else None
        seen = Reader().look(f"{self._root}/{path}", known, since)
        content = seen.fingerprint.content
        if content == blob or (seen.data and content_id(seen.data.replace(b"\r\n", b"\n")) == blob):
            return None
        top = self._index.widen(path) if self._index else path.partition("/")[0]
        return DirtyFile(
            seen.fingerprint,
            blob,
            seen.ctime_ns,
            True,
            mode=0 if content == ABSENT else seen.mode,
            size=seen.size,
            head_mode=mode,
            staged_blob=was.staged if was else ABSENT,
            untracked_row="" if mode else top if top == path else f"{top}/",
        )
