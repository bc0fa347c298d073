"""Uncommitted files that a new ignore rule has taken out of view. They are still work, and no event tells their end."""

from collections.abc import Container, Mapping
from itertools import islice

from ...state.store.disk import read_from_disk
from ...state.store.records import Version
from .survey import CLEAN, Finding

_MOST = 200


class HiddenFiles:
    def __init__(self, root: str) -> None:
        self._root = root
        self._files: dict[str, Version] = {}

    def add(self, files: Mapping[str, Version]) -> None:
        """What a command made and someone then ignored is its output."""
        work = ((path, was) for path, was in files.items() if not was.doubtful)
        self._files.update(islice(work, _MOST - len(self._files)))

    def drop(self, paths: Container[str]) -> None:
        """These are in view again."""
        self._files = {path: was for path, was in self._files.items() if path not in paths}

    def take_deleted(self) -> list[Finding]:
        """One that has changed is let go: its present version was never kept."""
        findings = []
        for path, was in list(self._files.items()):
            now = read_from_disk(f"{self._root}/{path}", -1).version
            if now.signature != was.signature:
                del self._files[path]
                if not now.exists:
                    findings.append(Finding(path, was, CLEAN))
        return findings
