"""Tells the cast's changes from everybody else's."""

import contextlib
import json
import math
import os
from datetime import datetime

from ...state.paths import ancestors
from .records import Ownership
from .snapshots import Snapshots
from .vcs import Repository

Span = tuple[float, float]
# The kernel stamps files from a clock that lags by up to one tick, and Pi's times are cut to milliseconds.
_CLOCK_LAG, _ROUNDING = 0.02, 0.002


def first_ownership(snapshots: Snapshots, repository: Repository | None) -> Ownership:
    start = snapshots.take()
    return Ownership(start, start, set(), repository.uncommitted() if repository else set(), set(snapshots.ignored()))


def _waits_for_model(session: str) -> list[Span]:
    """When a role ran no tool, going by its Pi session. Empty if the file system keeps another time than Pi."""
    spans: list[Span] = []
    with contextlib.suppress(OSError, ValueError, LookupError), open(session, "rb") as file:
        previous = math.inf
        for entry in map(json.loads, file):
            now = datetime.fromisoformat(entry["timestamp"]).timestamp()
            if entry["type"] == "message" and entry["message"]["role"] == "assistant":
                spans.append((previous + _ROUNDING, now - _CLOCK_LAG))
            previous = now
        if abs(os.fstat(file.fileno()).st_mtime - previous) < 0.25:
            return spans
    return []


def _changed_at(file: str) -> float:
    """For a deleted file, the latest time at which it can have gone."""
    return os.lstat(next(filter(os.path.lexists, ancestors(file)))).st_ctime


def _folders_above(path: str) -> list[str]:
    return [path[: index + 1] for index, character in enumerate(path) if character == "/"]


class Registrar:
    """Keeps an Ownership record true as steps come and go."""

    def __init__(self, record: Ownership, root: str, snapshots: Snapshots, repository: Repository | None) -> None:
        self._record, self._root, self._snapshots, self._repository = record, root, snapshots, repository

    def _new_changes(self) -> set[str]:
        now = self._snapshots.take()
        paths = self._snapshots.changed(self._record.latest, now)
        self._record.latest = now
        return paths

    def look(self) -> None:
        """Between steps: whatever has changed, the cast did not change it."""
        self._record.theirs |= self._new_changes()

    def forget_committed(self) -> None:
        """What the user has since committed or undone is no longer theirs to protect."""
        if self._repository and self._record.theirs:
            self._record.theirs &= self._repository.uncommitted()

    def sort_step(self, session: str, killed_at: float = math.inf) -> None:
        """After a step that could write: its changes are the cast's, except those made while none of its tools ran."""
        paths = self._new_changes()
        idle = _waits_for_model(session) if paths else []
        for path in paths:
            file = os.path.join(self._root, path)
            time = _changed_at(file)
            is_outside = time > killed_at or (os.path.lexists(file) and any(start < time < end for start, end in idle))
            (self._record.theirs if is_outside else self._record.ours).add(path)
        self._record.is_writing = False

    def divide(self) -> tuple[set[str], set[str]]:
        """The cast's uncommitted paths: those that are its alone, and those to leave for the user."""
        record = self._record
        assert self._repository
        mixed = record.theirs | record.ignored_at_start
        # Naming a file that was once a folder would name the user's files in it too.
        mixed_folders = {folder for path in record.theirs for folder in _folders_above(path)}
        paths = record.ours & self._repository.uncommitted()
        shared = {
            path
            for path in paths
            if path in mixed
            or path.endswith("/")
            or f"{path}/" in mixed_folders
            or any(folder in mixed or folder[:-1] in record.theirs for folder in _folders_above(path))
        }
        return paths - shared, shared
