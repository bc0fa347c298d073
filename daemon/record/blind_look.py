"""Finds a repository's changed files while git gives no answer, from its index and its ignore files."""

import asyncio
import contextlib
import hashlib
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ...state.git.gitfile import named_git_dir
from ...state.store.records import Version, unread_id
from ..git_process import run_git
from ..stamps import CLOCK_SLACK_NS, Stamps
from ..tasks import paced
from ..trees.contents import FileStat, Reader
from ..trees.dirty_files import DirtyFile, DirtyFiles, Updates
from ..trees.folder_rules import FolderRules
from ..trees.git.config import default_ignore_file
from ..trees.git.index import GITLINK, Index
from ..trees.git.index_file import IndexFile
from ..trees.git.porcelain import ABSENT
from ..trees.git.repository import Repository
from ..trees.ignored_files import ignored_updates
from ..watching.folders import lineage, parent_of
from ..watching.watcher import Unwatchable

_MOST_SEARCHED = 20_000
_PATIENCE = 0.5
# With no index, a file may have been committed. Undo must not take it for a new one.
_UNKNOWN_BLOB = unread_id("")


class BlindLook:
    """It lasts until git answers again. Paths are from the root."""

    def __init__(self, tree: Repository) -> None:
        self.ignored = DirtyFiles()
        self.looked_at = 0
        self._tree = tree
        self._root = tree.root
        self._git_dir = tree.config.dirs.own if tree.config else named_git_dir(tree.root) or f"{tree.root}/.git"
        self._index: Index | None = None
        self._index_file: Stamps | None = None
        self._rules = FolderRules(tree.root)

    async def changes(self, recorded: Mapping[str, Version], since: int, named: list[str]) -> Updates:
        """The recorded files as they are now, and those that a tool has `named` or that have changed `since`."""
        if not self.looked_at:
            self._rules = FolderRules(self._root, await self._outer_rules())
        since, self.looked_at = max(since, self.looked_at) - CLOCK_SLACK_NS, time.time_ns()
        self._rules.forget()
        await self._read_index()
        paths = {*recorded, *self.ignored.files, *self._tree.ignored.files}
        paths.update([path async for path in paced(self._search(recorded, since, named), 200) if path])
        ignored = {path async for path in paced(sorted(paths), 50) if path not in recorded and self._is_ignored(path)}
        self.ignored.apply(
            await ignored_updates(self._root, self.ignored, ignored, ignored.__contains__, self._rules.ignored_folders)
        )
        reader, updates = Reader(), {}
        async for path in paced(sorted(paths - ignored), 50):
            if not path.endswith("/"):
                updates[path] = self._as_dirty(path, reader.look(f"{self._root}/{path}"), recorded.get(path))
            elif not os.path.lexists(f"{self._root}/{path}"):
                updates[path] = None
        return {path: file for path, file in updates.items() if file or path in recorded}

    async def _outer_rules(self) -> list[str]:
        """Those that no .gitignore holds."""
        config = self._tree.config
        files = config.ignore_files if config else [await self._global_ignore_file(), f"{self._git_dir}/info/exclude"]
        lines = []
        for file in files:
            with contextlib.suppress(LookoutError):
                lines += os.fsdecode(read_user_file(file) or b"").splitlines()
        return lines

    async def _global_ignore_file(self) -> str:
        """Git may still answer outside the repository."""
        git = self._tree.git
        asking = asyncio.ensure_future(run_git(git, "/", "config", "--global", "--path", "core.excludesFile"))
        await asyncio.wait([asking], timeout=_PATIENCE)
        if asking.cancel() or asking.exception():
            return default_ignore_file(git)
        return os.fsdecode(asking.result()[:-1])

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
        schedule = self._tree.schedule
        pending = filter(None, (schedule.due, schedule.running and schedule.running.events))
        heard = [path for events in pending for path in events.files]
        named = [path for path in named if self._is_open(parent_of(path), recorded)]
        folders = [path for path in named if self._is_open(path, recorded)]
        return chain(
            named,
            (path for path in heard[:_MOST_SEARCHED] if self._is_open(parent_of(path), recorded)),
            islice(self._walk(folders, recorded, 0), _MOST_SEARCHED),
            islice(self._walk([""], recorded, since), _MOST_SEARCHED),
        )

    def _is_open(self, folder: str, recorded: Mapping[str, Version]) -> bool:
        return all(self._may_enter(above, recorded) for above in lineage(folder))

    def _may_enter(self, folder: str, recorded: Mapping[str, Version]) -> bool:
        """Not a link, a crowd, another repository or an ignored folder."""
        path = f"{self._root}/{folder}"
        if os.path.basename(folder) == ".git" or os.path.islink(path) or os.path.lexists(f"{path}/.git"):
            return False
        return f"{folder}/" not in recorded and (self._is_tracked(folder) or not self._rules.ignores(f"{folder}/"))

    def _is_tracked(self, folder: str) -> bool:
        return self._index is not None and self._index.has_beneath(folder)

    def _walk(self, tops: Iterable[str], recorded: Mapping[str, Version], since: int) -> Iterator[str]:
        folders = deque((top, since) for top in tops)
        while folders:
            folder, since = folders.popleft()
            with contextlib.suppress(OSError), os.scandir(f"{self._root}/{folder}") as entries:
                for entry in entries:
                    path, is_recent = os.path.join(folder, entry.name), _changed_ns(entry) >= since
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if is_folder and self._may_enter(path, recorded):
                        # The files of a folder that was moved here keep their times.
                        folders.append((path, 0 if is_recent and not self._is_tracked(path) else since))
                    is_wanted = not is_folder and entry.name != ".git" and (is_recent or entry.name.startswith("."))
                    yield path if is_wanted else ""

    def _is_ignored(self, path: str) -> bool:
        """A hidden file that git does not track may be a secret under a rule that we cannot see."""
        if self._index and self._index.entry(path):
            return False
        return os.path.basename(path).startswith(".") or self._rules.ignores(path)

    def _as_dirty(self, path: str, seen: FileStat, was: Version | None) -> DirtyFile | None:
        """The index stands in for HEAD. None if the file is as that has it."""
        entry, content = self._index and self._index.entry(path), seen.fingerprint.content
        if was:
            base = was.base
        elif entry:
            is_as_listed = (seen.size, *divmod(seen.mtime_ns, 10**9)) == (
                entry.size,
                entry.mtime,
                entry.mtime_nanoseconds,
            )
            if entry.mode == GITLINK or entry.skipped or is_as_listed:
                return None
            base = entry.blob
        else:
            base = ABSENT if self._index or content == ABSENT else _UNKNOWN_BLOB
        if content == base:
            return None
        top = self._index.widen(path) if self._index else path.partition("/")[0]
        return DirtyFile(
            seen.fingerprint,
            base,
            seen.ctime_ns,
            True,
            mode=0 if content == ABSENT else seen.mode,
            size=seen.size,
            head_mode=entry.mode if entry else 0,
            staged_blob=was.staged if was else ABSENT,
            untracked_row="" if entry else top if top == path else f"{top}/",
        )


def _changed_ns(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat(follow_symlinks=False).st_ctime_ns
    except OSError:
        return 0
