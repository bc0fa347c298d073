"""The rows that a full `git status` would print, patched as parts of the tree change."""

import stat
from collections.abc import Container

from ...tasks import paced
from ...watching.folders import lineage
from .crowds import Crowd
from .index import Changes, IndexEntry
from .porcelain import ABSENT, Diff, Row, Status
from .tracked import Staged

# Rows that git may pair into a rename.
_PAIRABLE = "ADRC"
_NOT_THERE = (0, ABSENT)


class Rows:
    def __init__(self) -> None:
        self.tracked: dict[str, Row] = {}
        self.untracked: dict[str, set[str]] = {}
        self.row_of_untracked: dict[str, str] = {}
        self._unreported: set[str] = set()
        # These stand among the untracked files, with a slash at the end.
        self.crowds: dict[str, Crowd] = {}
        # The untracked folders that are repositories of their own.
        self.nested: set[str] = set()
        self.renamed_from: dict[str, Row] = {}
        self.conflicts: set[str] = set()
        self._intended: set[str] = set()
        # Paths whose row has changed since the caller last emptied this.
        self.touched: set[str] = set()
        # The files that a rule ignores one by one, and those of them to look at again.
        self.ignored: set[str] = set()
        self.touched_ignored: set[str] = set()

    def _set(self, path: str, row: Row | None) -> None:
        old = self.tracked.get(path)
        if row == old:
            return
        self.touched.add(path)
        if old:
            del self.tracked[path]
            self.conflicts.discard(path)
            self._intended.discard(path)
            if old.origin:
                self.touched.add(old.origin)
                if self.renamed_from.get(old.origin) is old:
                    del self.renamed_from[old.origin]
        if row:
            self.tracked[path] = row
            if row.conflicted:
                self.conflicts.add(path)
            if row.unstaged in "ARC":
                self._intended.add(path)
            if row.origin:
                self.renamed_from[row.origin] = row
                self.touched.add(row.origin)

    def _set_letters(self, path: str, row: Row) -> None:
        self._set(path, None if row.staged == row.unstaged == "." else row)

    def set_unstaged(self, path: str, letter: str, entry: IndexEntry) -> bool:
        """False if only git can tell: a deleted file may pair with one that is intended to be added.

        It may pair with a conflicted file too, and then git prints no row for it at all.
        """
        row = self.tracked.get(path) or Row(".", ".", entry.mode, entry.blob)
        if self._intended and ("D" in (letter, row.unstaged) or path in self.renamed_from):
            return False
        if self.conflicts and (letter == "D" or any(other.unstaged == "D" for other in self.tracked.values())):
            return False
        self._set_letters(path, row._replace(unstaged=letter))
        return True

    def in_head(self, path: str, old: IndexEntry | Staged | None = None) -> tuple[int, str]:
        """Its mode and blob. A path with no row is in HEAD as it was in the index, which `old` gives."""
        row = self.tracked.get(path)
        if source := self.renamed_from.get(path) or (row if row and not row.origin else None):
            return source.head_mode, source.head_blob
        return (old.mode, old.blob) if old and not row else _NOT_THERE

    def restage(self, entries: Changes, between_heads: Diff) -> set[str]:
        """Follows plain files' entries and HEAD. Returns the paths that it settled; of the rest only git can tell."""
        if self._intended or self.conflicts:
            return set()
        plan = {}
        for path, (old, new) in entries.items():
            moved = between_heads.get(path)
            in_head = (moved.new_mode, moved.new_blob) if moved else self.in_head(path, old)
            if in_head == ((new.mode, new.blob) if new else _NOT_THERE):
                plan[path] = Row(".", ".", *in_head)
            elif new and (in_head == _NOT_THERE or stat.S_ISREG(in_head[0])):
                plan[path] = Row("A" if in_head == _NOT_THERE else "M", ".", *in_head, new.mode, new.blob)
        if not self.renamed_from.keys() <= plan.keys() or self.may_pair(apart_from=plan):
            pairable = self.to_ask_with(all_staged=False)
            plan = {path: row for path, row in plan.items() if row.staged != "A" and path not in pairable}
        for path, row in plan.items():
            self._set_letters(path, row)
            if entries[path][1]:
                self.remove_untracked(path)
        return set(plan)

    def add_untracked(self, file: str, row: str) -> None:
        if self.row_of_untracked.get(file) != row:
            self.remove_untracked(file)
            self.untracked.setdefault(row, set()).add(file)
            self.row_of_untracked[file] = row
            if file.endswith("/") and file not in self.crowds:
                self.nested.add(file[:-1])
            self.touched.add(file)

    def remove_untracked(self, file: str) -> None:
        if row := self.row_of_untracked.pop(file, None):
            self.untracked[row].discard(file)
            if file.endswith("/"):
                self.nested.discard(file[:-1])
                self.crowds.pop(file, None)
            if not self.untracked[row]:
                del self.untracked[row]
                self._unreported.discard(row)
            self.touched.add(file)

    @property
    def untracked_count(self) -> int:
        return len(self.untracked) - len(self._unreported)

    def set_ignored(self, file: str, ignored: bool) -> None:
        if ignored or file in self.ignored:
            (self.ignored.add if ignored else self.ignored.remove)(file)
            self.touched_ignored.add(file)

    def forget_ignored_in(self, folder: str) -> None:
        for file in [file for file in self.ignored if file.startswith(folder + "/")]:
            self.set_ignored(file, False)

    def has_untracked_in(self, folder: str) -> bool:
        prefix = folder + "/"
        return any(file.startswith(prefix) for file in self.row_of_untracked)

    def folder_row_above(self, path: str) -> str | None:
        return next((folder for folder in lineage(path) if folder + "/" in self.untracked), None)

    def to_ask_with(self, all_staged: bool) -> set[str]:
        """The paths that a limited status must include to pair renames as a full one does."""
        paths = set(self.renamed_from)
        for path, row in self.tracked.items():
            pairable = row.staged in _PAIRABLE or (self._intended and row.unstaged in _PAIRABLE)
            if pairable or (all_staged and row.staged != "."):
                paths.add(path)
        return paths

    def may_pair(self, apart_from: Container[str] = ()) -> bool:
        """Whether a staged deletion is there for git to pair with a new file."""
        return any(row.staged in "DRC" and path not in apart_from for path, row in self.tracked.items())

    @property
    def has_intended(self) -> bool:
        return bool(self._intended)

    async def replace(self, status: Status, pathspecs: list[str] | None) -> None:
        """Takes git's word for everything under `pathspecs`, or for the whole tree."""
        prefixes = ("",) if pathspecs is None else tuple(path + "/" for path in pathspecs)
        outdated = {path async for path in paced(self.ignored, 2000) if f"{path}/".startswith(prefixes)}
        self.ignored -= outdated
        self.ignored |= status.ignored
        self.touched_ignored |= outdated | status.ignored
        async for path in paced(list(self.tracked), 2000):
            if path not in status.rows and f"{path}/".startswith(prefixes):
                self._set(path, None)
        async for path, row in paced(status.rows.items(), 1000):
            self._set(path, row)
        # Copies share an origin, which has just been forgotten if one of them went.
        self.renamed_from |= {row.origin: self.tracked[path] for path, row in status.rows.items() if row.origin}
        async for name, files in paced(list(self.untracked.items()), 1000):
            if f"{name}/".startswith(prefixes):
                async for file in paced(files.difference(status.untracked.get(name, ())), 1000):
                    self.remove_untracked(file)
        for folder in [*status.crowds, *(crowd for crowd in self.crowds if crowd.startswith(prefixes))]:
            self.remove_untracked(folder)  # It may have been, or have become, a repository.
        self.crowds |= status.crowds
        # A folder may have gained or lost its only tracked file, though the rows stay.
        self.touched.update(file for files in status.untracked.values() for file in files)
        pairs = ((file, name) for name, files in status.untracked.items() for file in files)
        async for file, name in paced(pairs, 1000):
            self.add_untracked(file, name)
        self._unreported = self._unreported.difference(status.untracked) | status.unreported
