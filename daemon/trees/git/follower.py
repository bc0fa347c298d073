"""Follows a watched repository: settles in process what is certain, and says what git must be asked."""

import hashlib
import os
import stat
from collections.abc import Callable

from ....state.git.runner import Git
from ...git_process import run_git
from ...tasks import paced
from ...watching.folders import FolderWatch, lineage, parent_of, topmost
from ...watching.watcher import Release, Watcher
from ..contents import Look
from ..tree import Tree, Work
from .compare import unstaged_letter
from .config import Config
from .git_dir_watch import GitDirWatch
from .ignore_check import IgnoreCheck
from .index import GITLINK, Entry, Index
from .index_file import IndexFile
from .porcelain import Diff
from .rows import Rows

# Git matches every index entry against every pathspec, so a long list is slower than a full status.
_MOST_PATHSPECS = 32
_MOST_FILES_IN_NEW_FOLDER = 2000
_RULE_FILES = (".gitignore", ".gitattributes", ".gitmodules")


class Follower:
    def __init__(self, tree: Tree, git: Git, config: Config, rows: Rows, watcher: Watcher) -> None:
        self.config = config
        self._tree = tree
        self._git = git
        self._replacements = b""
        self._rows = rows
        self._watcher = watcher
        self.ignore = IgnoreCheck(git, tree.root)
        self.index = Index(IndexFile(git, tree.root, config.dirs.own), hashlib.new(config.hash_name).digest_size)
        self.folders = FolderWatch(watcher, tree.root, tree, self._prunable)
        self._git_dirs: dict[str, GitDirWatch] = {}
        self._uncover: Release | None = None
        self._undecided: list[str] = []
        self.marker_folders: set[str] = set()

    def start(self, on_gone: Callable[[], None]) -> None:
        dirs = self.config.dirs
        self._uncover = self._watcher.cover(self._tree.root, dirs, self._tree)
        for folder in set(dirs):
            self._git_dirs[folder] = GitDirWatch(self._watcher, folder, self._tree, folder == dirs.own, on_gone)

    def close(self) -> None:
        self.ignore.close()
        for folders in (self.folders, *(watch.folders for watch in self._git_dirs.values())):
            folders.close()
        if self._uncover:
            self._uncover()

    async def _prunable(self, folders: list[str]) -> set[str]:
        ignored = await self.ignore.among(folders)
        return {
            path async for path in paced(ignored) if not (self._may_be_tracked(path) or self._has_rules_in_index(path))
        }

    def _may_be_tracked(self, folder: str) -> bool:
        return bool(self.index.entry(folder)) or self.index.has_beneath(folder) or self._in_sparse_folder(folder)

    def _has_rules_in_index(self, path: str) -> bool:
        """A status reads a .gitignore that is outside a sparse checkout from the index. Our check-ignore does not."""
        if not self.index.may_have_skipped:
            return False
        files = (os.path.join(folder, ".gitignore") for folder in (*lineage(parent_of(path)), ""))
        return any((entry := self.index.entry(file)) and not entry.plain for file in files)

    def is_submodule(self, folder: str) -> bool:
        entry = self.index.entry(folder)
        return entry is not None and entry.mode == GITLINK

    async def absorb(self, work: Work, look: Callable[[str], Look], between_heads: Diff) -> None:
        """Updates the watches and the rows. What is left for git ends up in `work.ask` or `work.everything`."""
        if "" in work.folders:
            work.git_folders = {(git_dir, "") for git_dir in self._git_dirs}
        for git_dir, folder in sorted(work.git_folders):
            await self._git_dirs[git_dir].folders.walk(folder, 0)
        if self.config.reftable and (work.refs or "" in work.folders):
            await self._absorb_replacements(work)
        if work.index or between_heads:
            await self._absorb_index(work, between_heads)
        self.note_rule_files(work, work.files | work.ask)
        if not work.folders.isdisjoint(work.ask) or any(folder in self.folders for folder in work.folders):
            self.ignore.close()
        # About where a full status becomes cheaper than our own checks.
        work.everything |= "" in work.folders or len(work.files) > 1000 + self.index.count // 8
        await self._check_files(work, work.files, look)
        async for folder in paced(topmost(work.folders), 20):
            await self._absorb_folder(work, folder, look)

    async def _absorb_replacements(self, work: Work) -> None:
        """Reftable's events do not say which ref changed, and a replaced commit changes the status of any file."""
        replacements = await run_git(self._git, self._tree.root, "for-each-ref", "refs/replace")
        work.everything |= replacements != self._replacements
        self._replacements = replacements

    def note_rule_files(self, work: Work, paths: set[str]) -> None:
        for path in paths:
            if path.endswith(_RULE_FILES) and os.path.basename(path) in _RULE_FILES:
                work.folders.add(parent_of(path))
                work.ask.add(parent_of(path))

    async def _absorb_index(self, work: Work, between_heads: Diff) -> None:
        changes = await self.index.reload() if work.index else {}
        if changes is None:
            work.folders.add("")
            return
        async for path in paced(between_heads.keys() - changes.keys()):
            changes[path] = (entry := self.index.entry(path)), entry
        if self.config.lists_all_untracked and any(None in change for change in changes.values()):
            # No row shows that a folder has gained or lost its only tracked file.
            self._rows.touched.update(self._rows.row_of_untracked)
        simple = {}
        if not (work.refs or self.config.finds_copies):
            simple = {path: change async for path, change in paced(changes.items()) if self._is_simple(path, *change)}
        settled = self._rows.restage(simple, between_heads) if simple else set()
        work.files |= settled
        async for path, (old, new) in paced(changes.items()):
            if path not in settled:
                work.ask.add(path)
                if new and new.mode == GITLINK and not (old and old.mode == GITLINK):
                    work.folders.add(path)
                if not (old and new and (old.mode == GITLINK) == (new.mode == GITLINK)):
                    work.folders.update(filter(self._depends_on_index, lineage(path)))

    def _is_simple(self, path: str, old: Entry | None, new: Entry | None) -> bool:
        """Whether this is a plain file, whose coming or going changes the row of no folder."""
        parent = parent_of(path)
        if not all(entry.plain and stat.S_ISREG(entry.mode) for entry in (old, new) if entry):
            return False
        if not (old or new) or (old and new):
            return self.folders.is_open(parent) and not self._in_sparse_folder(path)
        return (
            self.config.exact_names
            and self.folders.is_open(parent)
            and path not in self.folders
            and self.index.widen(path) == path
            and not self._rows.folder_row_above(path)
        )

    def _depends_on_index(self, folder: str) -> bool:
        """Git looks inside an ignored folder, or one with a .git, only while it holds a tracked file."""
        if folder in self.folders.entered:
            return not self.index.has_beneath(folder)
        return folder in self.folders and not self.folders.is_open(folder)

    async def _absorb_folder(self, work: Work, folder: str, look: Callable[[str], Look]) -> None:
        known = folder in self.folders
        walk = await self.folders.walk(folder, _MOST_FILES_IN_NEW_FOLDER)
        self.marker_folders.update(walk.marker_folders)
        self._undecided += walk.nested
        if work.everything:
            return
        if known:
            self._rows.forget_ignored_in(folder)
        tracked = self.index.entry(folder) or self.index.has_beneath(folder)
        if walk.files is None or walk.nested or tracked or (known and self._rows.has_untracked_in(folder)):
            work.ask.add(folder)
        else:
            await self._check_files(work, set(walk.files), look)

    async def _check_files(self, work: Work, paths: set[str], look: Callable[[str], Look]) -> None:
        untracked = []
        async for path in paced(sorted(paths), 50):
            if work.everything:
                return
            if not self.folders.is_open(parent_of(path)):
                continue  # The event of its folder covers it.
            self._rows.set_ignored(path, False)
            if entry := self.index.entry(path):
                seen = look(path)
                # A write through one hard link sends no event for the others.
                work.everything |= seen.links > 1
                letter = unstaged_letter(self._tree.root, path, seen, entry, self.index, self.config)
                may_be_copied = self.config.finds_copies and self._rows.has_intended
                if not letter or may_be_copied or not self._rows.set_unstaged(path, letter, entry):
                    work.ask.add(path)
            elif self.index.has_beneath(path) or self._in_sparse_folder(path):
                work.ask.add(path)
            elif self.config.exact_names and not os.path.lexists(f"{self._tree.root}/{path}"):
                self._rows.remove_untracked(path)
            else:
                untracked.append(path)
        ignored = await self.ignore.ignored(untracked)
        if ignored is None:
            work.ask.update(untracked)
            return
        async for path in paced(untracked, 50):
            if self._has_rules_in_index(path):
                work.ask.add(path)
            elif path in ignored:
                self._rows.set_ignored(path, True)
                self._rows.remove_untracked(path)
            else:
                self._check_untracked(work, path, look(path))

    def _check_untracked(self, work: Work, path: str, seen: Look) -> None:
        top = self.index.widen(path)
        if not self.config.exact_names or seen.links > 1:
            work.everything = True
        elif top != path and self.index.entry(top):
            work.ask.add(path)
        elif stat.S_ISREG(seen.mode) or stat.S_ISLNK(seen.mode):
            self._rows.add_untracked(path, path if top == path or self.config.lists_all_untracked else top + "/")
        else:
            self._rows.remove_untracked(path)

    def knows_whether_tracked(self, path: str) -> bool:
        return not self._in_sparse_folder(path)

    def _in_sparse_folder(self, path: str) -> bool:
        """A sparse index has one entry for a whole folder, and does not say which files in it are tracked."""
        return self.index.may_have_skipped and self.index.entry(parent_of(self.index.widen(path)) + "/") is not None

    def pathspecs(self, paths: set[str], all_staged: bool) -> list[str] | None:
        """What to limit a status to, so that it says of `paths` what a full one would. None calls for a full one."""
        if paths or all_staged:
            paths = paths | self._rows.to_ask_with(all_staged)
        if not paths:
            return []
        only_full = self.config.finds_copies or not self.config.exact_names or self._rows.conflicts
        if only_full or "" in paths or len(paths) > 100 * _MOST_PATHSPECS:
            return None
        tops = {self._rows.folder_row_above(path) or path for path in (path.rstrip("/") for path in paths)}
        tops = set(topmost(set(map(self.index.widen, tops))))
        if any(map(self._in_sparse_folder, tops)):
            return None
        # Many files in few folders are asked about by folder.
        while len(tops) > _MOST_PATHSPECS:
            deepest = max(top.count("/") for top in tops)
            tops = set(topmost({parent_of(top) if top.count("/") == deepest else top for top in tops}))
        return None if "" in tops else sorted(tops)

    async def enter_false_repositories(self) -> set[str]:
        """After a status: watches inside each folder whose .git did not make it a repository, and returns those."""
        undecided, self._undecided = self._undecided, []
        entered = {
            folder
            for folder in undecided
            if folder + "/" not in self._rows.row_of_untracked and not self.is_submodule(folder)
        }
        for folder in entered:
            walk = await self.folders.walk(folder, 0, enter=True)
            self.marker_folders.update(walk.marker_folders)
            self._undecided += walk.nested
        return entered
