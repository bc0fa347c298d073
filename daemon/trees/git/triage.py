"""Sorts the events of one refresh: what is certain goes into the rows at once, and the rest is left for git."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, islice

from ....state.base.paths import parent_of
from ...tasks import paced
from ...watching.folders import FolderWatch, Walk, lineage, topmost
from ..contents import Looks
from ..events import Events, Scope
from .compare import unstaged_letter
from .config import Config
from .crowds import MOST_FILES as MOST_FILES_IN_ROW
from .crowds import Census
from .ignore_check import IgnoreCheck
from .index import GITLINK, Changes, Index, IndexEntry
from .link_watch import MOST_FILES, LinkWatch, has_other_links
from .porcelain import Diff
from .rows import Rows
from .silent_paths import SilentPaths
from .spellings import Spellings, fold

_MOST_FILES_IN_NEW_FOLDER = 2000
# A folder is told to be a crowd by estimate, so one a little over the limit may not be.
_GROWTH_UNCHECKED = 1000
_MOST_CHECKED_FOR_LINKS = 20_000
_RULE_FILES = (".gitignore", ".gitattributes", ".gitmodules")


@dataclass(slots=True)
class View:
    """What is known of a watched repository."""

    root: str
    config: Config
    index: Index
    rows: Rows
    folders: FolderWatch
    ignore: IgnoreCheck
    silent: SilentPaths
    links: LinkWatch
    spellings: Spellings
    unwatched_crowds: set[str] = field(default_factory=set)


def _is_gitlink(entry: IndexEntry | None) -> bool:
    return entry is not None and entry.mode == GITLINK


class Triage:
    def __init__(self, view: View, events: Events, looks: Looks) -> None:
        self.scope = Scope(set(events.files), set(events.folders), events.everything)
        # The paths that git must be asked about.
        self.doubted = set(events.doubted)
        # For the next refresh. Git is about to read these folders, so this one need not wait for the check.
        self.links_unchecked: set[str] = set()
        self._view = view
        self._looks = looks
        # Folders with a .git, of which git has yet to say whether they are repositories.
        self._undecided: list[str] = []
        view.spellings.forget_disk()

    def doubt_everything(self) -> None:
        self.scope.everything = True

    async def sort_entries(self, changes: Changes | None, between_heads: Diff, head_in_doubt: bool) -> None:
        """The changes to the index, or None if they are too many to list, and those to HEAD."""
        view = self._view
        if changes is None:
            self.scope.folders.add("")
            return
        if view.index.was_redated:
            self.doubt_everything()
        changes = dict(changes)
        async for path in paced(between_heads.keys() - changes.keys()):
            changes[path] = (entry := view.index.entry(path)), entry
        if view.config.lists_all_untracked and any(None in change for change in changes.values()):
            # No row shows that a folder has gained or lost its only tracked file.
            view.rows.touched.update(view.rows.row_of_untracked)
        simple = {}
        if not (head_in_doubt or view.config.finds_copies):
            simple = {path: change async for path, change in paced(changes.items()) if self._is_simple(path, *change)}
        settled = view.rows.restage(simple, between_heads) if simple else set()
        self.scope.files |= settled
        async for path, change in paced(changes.items()):
            if path not in settled:
                self._doubt_entry(path, *change)

    def _is_simple(self, path: str, old: IndexEntry | None, new: IndexEntry | None) -> bool:
        """Whether this is a plain file, whose coming or going changes the row of no folder."""
        view = self._view
        is_plain = all(entry.plain and stat.S_ISREG(entry.mode) for entry in (old, new) if entry)
        if not is_plain or not view.folders.is_open(parent_of(path)):
            return False
        if (old is None) == (new is None):
            return not view.index.in_sparse_folder(path)
        if path in view.folders or not (view.config.exact_names or view.spellings.is_alone(path)):
            return False
        return view.index.widen(path) == path and not view.rows.folder_row_above(path)

    def _doubt_entry(self, path: str, old: IndexEntry | None, new: IndexEntry | None) -> None:
        self.doubted.add(path)
        self._view.rows.touched.add(path)  # A flag may have changed, which no row shows.
        if _is_gitlink(new) and not _is_gitlink(old):
            self.scope.folders.add(path)
        if not (old and new) or _is_gitlink(old) != _is_gitlink(new):
            self.scope.folders.update(filter(self._depends_on_index, lineage(path)))

    def _depends_on_index(self, folder: str) -> bool:
        """Git looks inside an ignored folder, or one with a .git, only while it holds a tracked file."""
        folders = self._view.folders
        if folder in folders.entered:
            return not self._view.index.has_beneath(folder)
        return folder in folders and not folders.is_open(folder)

    async def sort_paths(self) -> None:
        """The files and folders of the working tree. This updates the watches too."""
        view, scope = self._view, self.scope
        for path in scope.files | self.doubted:
            if path.rpartition("/")[2].lower() in _RULE_FILES:
                scope.folders.add(parent_of(path))
                self.doubted.add(parent_of(path))
        if any(folder in self.doubted or folder in view.folders for folder in scope.folders):
            view.ignore.close()
        # About where a full status becomes cheaper than our own checks.
        if "" in scope.folders or len(scope.files) > 1000 + view.index.count // 8:
            self.doubt_everything()
        await self._sort_files(scope.files)
        if self.doubted or scope.everything:
            await self._follow_links(scope.files | self.doubted)
        if scope.folders:
            async for folder in paced(topmost(scope.folders), 2):
                await self._sort_folder(folder)

    async def check_links(self, folders: set[str]) -> None:
        """A file with another link may have been written through it since git read it."""
        view = self._view
        paths = islice(chain.from_iterable(map(view.index.paths_in, topmost(folders))), _MOST_CHECKED_FOR_LINKS)
        is_watching = view.index.count <= MOST_FILES
        async for path in paced(paths, 200):
            if view.links.renew(path) if is_watching else has_other_links(f"{view.root}/{path}"):
                view.silent.add(path)
                self.doubted.add(path)

    async def _follow_links(self, paths: Iterable[str]) -> None:
        view = self._view
        if view.index.count > MOST_FILES:
            return view.links.close()
        async for path in paced(sorted(paths)):  # Neighbours share a block of the index.
            if not view.index.entry(path):
                view.links.drop(path)
            elif view.links.renew(path):
                view.silent.add(path)
                self.doubted.add(path)
        return None

    async def _sort_folder(self, folder: str) -> None:
        index, rows = self._view.index, self._view.rows
        if not (self.scope.everything or self._is_spelled_one_way(folder)):
            self.doubt_everything()
        was_known = folder in self._view.folders
        has_crowd = bool(folder) and not index.may_track(folder) and await self._leave_out_crowds(folder)
        walk = await self._walk(folder)
        if self.scope.everything:
            return
        if has_crowd:
            self.doubted.add(folder)
            return
        if was_known:
            rows.forget_ignored_in(folder)
        is_tracked = index.may_track(folder)
        if walk.files is None or walk.nested or is_tracked or (was_known and rows.has_untracked_in(folder)):
            self.doubted.add(folder)
        else:
            await self._sort_files(set(walk.files))

    async def _leave_out_crowds(self, folder: str) -> bool:
        """Before an untracked folder is walked. Returns whether it holds any."""
        view = self._view
        is_followed = view.folders.is_open(parent_of(folder)) and not os.path.islink(f"{view.root}/{folder}")
        if view.config.lists_all_untracked or not is_followed or await view.ignore.among([folder]):
            return False
        await (census := Census(view.root, view.ignore)).search(folder)
        view.unwatched_crowds.update(census.crowds)
        return bool(census.crowds)

    async def watch_all_but_crowds(self) -> set[str]:
        """After a status. Returns the folders that were not watched while git read them, and are now."""
        view = self._view
        before, view.unwatched_crowds = view.unwatched_crowds, {path[:-1] for path in view.rows.crowds}
        for folder in topmost(before ^ view.unwatched_crowds):
            await self._walk(folder)
        return before - view.unwatched_crowds

    async def _walk(self, folder: str, enter: bool = False) -> Walk:
        view = self._view
        walk = await view.folders.walk(folder, _MOST_FILES_IN_NEW_FOLDER, enter)
        self.scope.marker_folders.update(walk.marker_folders)
        self._undecided += walk.nested
        if not folder or view.index.has_beneath(folder):
            self.links_unchecked.add(folder)
        for nested in walk.nested:
            view.silent.add_gitfile_in(nested)
        async for path in paced(walk.links):
            if view.index.has_beneath(path):
                view.silent.add(path)
        return walk

    async def _sort_files(self, paths: set[str]) -> None:
        view, untracked = self._view, []
        async for path in paced(sorted(paths), 50):
            if self.scope.everything:
                self._note_if_silent(path)
            elif not view.folders.is_open(parent_of(path)):
                continue  # The event of its folder covers it.
            elif not self._is_spelled_one_way(path):
                self.doubt_everything()
                self._note_if_silent(path)
            elif not self._sort_unless_untracked(path):
                untracked.append(path)
        if untracked:
            await self._sort_untracked(untracked)

    def _is_spelled_one_way(self, path: str) -> bool:
        """If not, the change may bear on the row of another path."""
        view = self._view
        if view.config.exact_names:
            return True
        if view.index.entry(path):
            return view.spellings.is_alone_in_index(path)
        untracked = view.rows.row_of_untracked
        if path not in untracked and not os.path.lexists(f"{view.root}/{path}"):
            # The event of a deletion has the name as it was typed.
            folded = fold(path)
            if any(len(other) == len(path) and fold(other) == folded for other in untracked):
                return False
        return view.spellings.is_alone(path)

    def _note_if_silent(self, path: str) -> None:
        view = self._view
        if os.path.islink(f"{view.root}/{path}") and view.index.has_beneath(path):
            view.silent.add(path)

    def _sort_unless_untracked(self, path: str) -> bool:
        view = self._view
        view.rows.set_ignored(path, False)
        if entry := view.index.entry(path):
            self._sort_tracked(path, entry)
        elif view.index.has_beneath(path) or view.index.in_sparse_folder(path):
            self._note_if_silent(path)
            self.doubted.add(path)
        elif not os.path.lexists(f"{view.root}/{path}"):
            view.rows.remove_untracked(path)
        else:
            return False
        return True

    def _sort_tracked(self, path: str, entry: IndexEntry) -> None:
        view, seen = self._view, self._looks.at(path, wants_data=True)
        is_new_file = seen.mode and view.index.count <= MOST_FILES and not view.links.has(path, seen.inode)
        if (is_new_file and view.links.renew(path)) or seen.links > 1:
            # A write through one hard link sends no event for the others.
            view.silent.add(path)
            self.doubt_everything()
        if path in self.doubted:
            return  # Its row may be that of an earlier entry, and says what else git must be asked about.
        letter = unstaged_letter(view.root, path, seen, entry, view.index, view.config)
        may_be_copied = view.config.finds_copies and view.rows.has_intended
        if not letter or may_be_copied or not view.rows.set_unstaged(path, letter, entry):
            self.doubted.add(path)

    async def _sort_untracked(self, paths: list[str]) -> None:
        view = self._view
        ignored = await view.ignore.ignored(paths)
        if ignored is None:
            self.doubted.update(paths)
            return
        async for path in paced(paths, 50):
            if view.index.has_rules_for(path):
                self.doubted.add(path)
            elif path in ignored:
                view.rows.set_ignored(path, True)
                view.rows.remove_untracked(path)
            else:
                self._sort_new(path)

    def _sort_new(self, path: str) -> None:
        view, seen = self._view, self._looks.at(path)
        top = view.index.widen(path)
        if seen.links > 1:
            self.doubt_everything()
        elif top != path and view.index.entry(top):
            self.doubted.add(path)
        elif stat.S_ISREG(seen.mode) or stat.S_ISLNK(seen.mode):
            row = path if top == path or view.config.lists_all_untracked else top + "/"
            view.rows.add_untracked(path, row)
            if len(view.rows.untracked[row]) > MOST_FILES_IN_ROW + _GROWTH_UNCHECKED:
                self.doubted.add(top)
        else:
            view.rows.remove_untracked(path)

    async def enter_false_repositories(self) -> set[str]:
        """After a status: watches inside each folder whose .git did not make it a repository, and returns those."""
        view = self._view
        undecided, self._undecided = self._undecided, []
        if self.scope.everything and not view.config.exact_names:
            undecided += view.folders.nested  # The index may have gained a file there, in another spelling.
        entered = {
            folder for folder in undecided if folder not in view.rows.nested and not view.index.is_submodule(folder)
        }
        for folder in entered:
            await self._walk(folder, enter=True)
        return entered
