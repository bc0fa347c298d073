"""Divides each uncommitted file into the cast's lines and everybody else's."""

import contextlib
from itertools import pairwise
from typing import Literal, NamedTuple

from ....state.store.records import Version
from ....state.timeline.merge import Conflict, apply_change
from ....state.timeline.versions import File, NotKept
from ....state.timeline.working_tree import read_in_tree
from .patches import Texts, not_shown, patch
from .plumbing import TreeEntry
from .reading import open_store
from .vcs import Checkpointer
from .work import UNKNOWN, CastChange, CastWork, is_same

# whole: all that is uncommitted in the file. lines: a part of that. overlap: the parts cannot be told apart.
# nested: in a submodule or a nested repository.
Extent = Literal["whole", "lines", "overlap", "nested"]


class Portion(NamedTuple):
    """What one file would add to a checkpoint."""

    path: str
    extent: Extent
    # Otherwise it changed only during a command that did not name it.
    is_casts: bool = True
    # A part of it changed during such a command.
    is_doubtful: bool = False
    # For `lines`, the file with only those.
    part: File = File()

    @property
    def holds_back_work(self) -> bool:
        """It is the cast's, and cannot be committed as the cast left it."""
        return self.is_casts and self.extent in ("overlap", "nested")


class _Move(NamedTuple):
    old: Version
    new: Version
    is_casts: bool


def _moves(base: Version, changes: list[CastChange], now: Version) -> list[_Move]:
    """A file's way from its committed version to the disk."""
    versions = [base, *(version for change in changes for version in (change.before, change.after)), now]
    moves = [_Move(old, new, is_casts=bool(place % 2)) for place, (old, new) in enumerate(pairwise(versions))]
    return [move for move in moves if not is_same(move.old, move.new)]


def _without_detours(moves: list[_Move]) -> list[_Move]:
    """What has been undone, restored or committed since is nobody's work any more."""
    way: list[_Move] = []
    for move in moves:
        way.append(move)
        if (back := next((at for at, step in enumerate(way) if is_same(step.old, move.new)), None)) is not None:
            del way[back:]
    return way


def _version(entry: TreeEntry | None) -> Version:
    return Version(entry.blob, entry.mode, committed=True) if entry else UNKNOWN


class Division:
    def __init__(self, work: CastWork, root: str, checkpointer: Checkpointer) -> None:
        self._work, self._root, self._checkpointer = work, root, checkpointer
        self.uncommitted = checkpointer.uncommitted()
        self._bases = checkpointer.committed(work.files)
        self._moves = {path: self._moves_of(path) for path in work.files}
        # The cast may have moved such a file to a new name.
        self._of_others = {
            move.new.content: path
            for path, moves in self._moves.items()
            for move in moves
            if not move.is_casts and move.new.size and not move.new.committed
        }
        paths = [path for path in sorted(self.uncommitted & work.files.keys()) if not work.is_private(path)]
        self.portions = [
            *filter(None, map(self._portion, paths)),
            *(Portion(path, "nested") for path in sorted(work.nested)),
        ]

    def _changes(self, path: str) -> list[CastChange]:
        return [
            change for change in self._work.casts_changes(path) or self._work.files[path] if not change.is_committed
        ]

    def _moves_of(self, path: str) -> list[_Move]:
        now = read_in_tree(self._root, f"{self._root}/{path}").version
        return _moves(_version(self._bases.get(path)), self._changes(path), now)

    def _portion(self, path: str) -> Portion | None:
        moves = _without_detours(self._moves[path])
        own = [move for move in moves if move.is_casts]
        if not own:
            return None
        is_doubtful = any(change.maker != "cast" for change in self._changes(path))
        portion = Portion(path, "overlap", bool(self._work.casts_changes(path)), is_doubtful)
        if not own[0].old.exists and self._of_others.get(own[0].new.content, path) != path:
            return portion
        if own == moves:
            return portion._replace(extent="whole")
        with contextlib.suppress(Conflict, NotKept):
            base = self._base(path)
            part = self._replayed(path, base, own)
            if part.same_as(base):
                return None
            if part.data is not None:
                return portion._replace(extent="lines", part=part)
        return portion

    def _base(self, path: str) -> File:
        if path not in self._bases:
            raise NotKept("it differs between the parents of a merge")
        return self._checkpointer.read(path, self._bases[path])

    def _replayed(self, path: str, file: File, moves: list[_Move]) -> File:
        with open_store() as store:
            texts = Texts(store, self._root, ((path, version) for move in moves for version in (move.old, move.new)))
            for move in moves:
                file = apply_change(file, texts.read(path, move.old), texts.read(path, move.new))
        return file

    def diff(self, portions: list[Portion]) -> str:
        """What committing these would change."""
        return "".join(map(self._patch, portions))

    def _patch(self, portion: Portion) -> str:
        version, data, _ = read_in_tree(self._root, f"{self._root}/{portion.path}")
        if version.is_unread:
            return not_shown(portion.path, "too large")
        try:
            new = portion.part if portion.extent == "lines" else File(data, version.mode)
            return patch(portion.path, self._base(portion.path), new)
        except NotKept as reason:
            return not_shown(portion.path, reason)
