"""Tells the cast's changes from everybody else's."""

import math
import os

from ....state.base.paths import ancestors
from ....state.markers import MARKER_FOLDER, marker_of
from .records import Ownership
from .snapshots import Snapshots, folders_above
from .vcs import Checkpointer


def first_ownership(snapshots: Snapshots, checkpointer: Checkpointer | None) -> Ownership:
    start = snapshots.take()
    return Ownership(
        start, start, set(), checkpointer.uncommitted() if checkpointer else set(), set(snapshots.ignored())
    )


def _changed_at(file: str) -> float:
    """For a deleted file, the latest time at which it can have gone."""
    return os.lstat(next(filter(os.path.lexists, ancestors(file)))).st_ctime


class Registrar:
    """Keeps an Ownership record true as steps come and go."""

    def __init__(self, record: Ownership, root: str, snapshots: Snapshots, checkpointer: Checkpointer | None) -> None:
        self._record, self._root, self._snapshots, self._checkpointer = record, root, snapshots, checkpointer

    def _new_changes(self) -> set[str]:
        now = self._snapshots.take()
        paths = self._snapshots.changed(self._record.latest, now)
        self._record.latest = now
        return paths

    def look(self) -> None:
        """While nothing of the cast's can write: whatever has changed, the cast did not change it."""
        self._record.theirs |= self._new_changes()

    def forget_committed(self) -> None:
        """What the user has since committed or undone is no longer theirs to protect."""
        if self._checkpointer and self._record.theirs:
            self._record.theirs &= self._checkpointer.uncommitted()

    def sort_changes(self, killed_at: float = math.inf) -> None:
        """After tools or a command of the cast have run: what changed within their reach is the cast's."""
        for path in self._new_changes():
            is_ours = self._is_in_reach(path) and _changed_at(os.path.join(self._root, path)) <= killed_at
            (self._record.ours if is_ours else self._record.theirs).add(path)
        self._record.writing = None

    def _is_in_reach(self, path: str) -> bool:
        if self._record.writing == "animate":
            return MARKER_FOLDER in path.split("/") or os.path.isfile(marker_of(os.path.join(self._root, path)))
        return self._record.writing == "any" or path in self._record.ours

    def divide(self) -> tuple[set[str], set[str]]:
        """The cast's uncommitted paths: those that are its alone, and those to leave for the user."""
        record = self._record
        assert self._checkpointer
        mixed = record.theirs | record.ignored_at_start
        # Naming a file that was once a folder would name the user's files in it too.
        mixed_folders = {folder for path in record.theirs for folder in folders_above(path)}
        paths = record.ours & self._checkpointer.uncommitted()
        shared = {
            path
            for path in paths
            if path in mixed
            or path.endswith("/")
            or f"{path}/" in mixed_folders
            or any(folder in mixed or folder[:-1] in record.theirs for folder in folders_above(path))
        }
        return paths - shared, shared
