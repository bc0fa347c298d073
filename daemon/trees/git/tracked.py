"""The questions that both our reading of the index and git's listing of it can answer."""

import os
from typing import NamedTuple

from ....state.base.paths import parent_of

MOST_HIDDEN = 500


class Staged(NamedTuple):
    mode: int
    blob: str


class Tracked:
    def __init__(self) -> None:
        # The files that git is told not to look at: assumed unchanged, or skipped other than by a sparse checkout.
        self.hidden: dict[str, Staged] = {}
        self.gitlinks: set[str] = set()

    def _first_name_from(self, name: bytes) -> bytes:
        """The first entry's name at or after `name`, or empty bytes."""
        raise NotImplementedError

    def has_beneath(self, folder: str) -> bool:
        prefix = os.fsencode(folder) + b"/"
        return self._first_name_from(prefix).startswith(prefix)

    def widen(self, path: str) -> str:
        """The highest folder above `path` with no entry beneath it, else `path`. Git reports that folder as one."""
        while (parent := parent_of(path)) and not self.has_beneath(parent):
            path = parent
        return path

    def size_on_disk(self, path: str, blob: str) -> int:
        """The size that the index recorded for the file while it held `blob`, or -1."""
        return -1
