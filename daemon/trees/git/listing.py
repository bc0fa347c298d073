"""What is tracked in an unwatched repository. Git lists its index far sooner than we could parse it."""

import os
import time

from ....state.git.runner import Git
from ....state.markers import MARKER_FOLDER
from ...git_process import run_git
from ...stamps import Stamps
from ..markers import marker_folders
from .tracked import Tracked


class Listing(Tracked):
    """The records of `git ls-files -v --stage`, left as one text and searched by halving."""

    def __init__(self, text: bytes = b"", index_file: Stamps | None = None) -> None:
        self._text = b"\0" + text
        self._index_file = index_file
        self.marker_folders = marker_folders(name for _, name in self._records_with(f"{MARKER_FOLDER}/".encode()))

    @property
    def is_current(self) -> bool:
        return self._index_file is not None and not self._index_file.changed({})

    def _record_at(self, offset: int) -> tuple[int, int]:
        return self._text.rfind(b"\0", 0, offset) + 1, self._text.index(b"\0", offset)

    def _records_with(self, part: bytes) -> list[tuple[str, str]]:
        """The fields and the name of each."""
        records, end = [], 0
        while (found := self._text.find(part, end)) >= 0:
            start, end = self._record_at(found + 1)
            fields, _, name = os.fsdecode(self._text[start:end]).partition("\t")
            records.append((fields, name))
        return records

    def _first_name_from(self, name: bytes) -> bytes:
        low, high, first = 1, len(self._text), b""
        while low < high:
            start, end = self._record_at((low + high) // 2)
            found = self._text[start:end].partition(b"\t")[2]
            if found < name:
                low = end + 1
            else:
                high, first = start, found
        return first


async def read_listing(git: Git, root: str, git_dir: str) -> Listing:
    index_file = Stamps([f"{git_dir}/index"], time.time_ns())
    return Listing(await run_git(git, root, "ls-files", "-z", "-v", "--stage"), index_file)
