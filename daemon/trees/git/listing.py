"""What is tracked, as git lists it. For a single look that is far quicker than parsing the index ourselves."""

import os
import re
import time
from collections.abc import Iterator
from itertools import islice

from ....state.git.runner import Git
from ....state.markers import MARKER_FOLDER
from ...git_process import run_git
from ...stamps import Stamps
from ..markers import marker_folders
from .config import Config
from .tracked import MOST_HIDDEN, Staged, Tracked

OTHERS = "--others", "--directory"
# A record is a tag, a mode, a blob, a stage, a tab and a name. A sparse checkout skips the files that are not there.
_ASSUMED = re.compile(rb"\0h 1[02]")
_ASSUMED_OR_SKIPPED = re.compile(rb"\0[hsS] 1[02]")
_GITLINK = re.compile(rb"\0. 16")
_IN_MARKER_FOLDER = re.compile(re.escape(f"{MARKER_FOLDER}/".encode()))


class ListedIndex(Tracked):
    """The records of `git ls-files -v --stage`, left as one text and searched by halving."""

    def __init__(self, git: Git, root: str) -> None:
        super().__init__()
        self.marker_folders: set[str] = set()
        self._git = git
        self._root = root
        self._text = b"\0"
        self._read_from: tuple[Stamps, bool] | None = None

    async def update(self, config: Config, with_others: bool = False) -> list[str]:
        """`with_others` spares a git: it returns what lies beside tracked files, too."""
        is_known = self._read_from and not self._read_from[0].changed({}) and self._read_from[1] == config.is_sparse
        if is_known and not with_others:
            return []
        index_file = Stamps([config.index_file], time.time_ns())
        options = "-z", "-v", "--stage", *(OTHERS if with_others else ())
        output = b"\0" + await run_git(self._git, self._root, "ls-files", *options)
        end_of_others = output.index(b"\0", output.rfind(b"\0? ") + 1) if output.startswith(b"\0? ") else 0
        self._text = output[end_of_others:]
        self._read_from = index_file, config.is_sparse
        self.marker_folders = marker_folders(name for name, _ in self._records(_IN_MARKER_FOLDER))
        self.gitlinks = {name for name, _ in self._records(_GITLINK)} if b" 160000 " in self._text else set()
        self.hidden = dict(islice(self._records(_ASSUMED if config.is_sparse else _ASSUMED_OR_SKIPPED), MOST_HIDDEN))
        return os.fsdecode(output[:end_of_others]).split("\0? ")[1:]

    def forget(self) -> None:
        self._text, self._read_from = b"\0", None

    def _bounds_at(self, offset: int) -> tuple[int, int]:
        return self._text.rfind(b"\0", 0, offset) + 1, self._text.index(b"\0", offset)

    def _records(self, pattern: re.Pattern[bytes]) -> Iterator[tuple[str, Staged]]:
        for found in pattern.finditer(self._text):
            start, end = self._bounds_at(found.start() + 1)
            fields, _, name = os.fsdecode(self._text[start:end]).partition("\t")
            _, mode, blob, _ = fields.split(" ")
            yield name, Staged(int(mode, 8), blob)

    def _first_name_from(self, name: bytes) -> bytes:
        low, high, first = 1, len(self._text), b""
        while low < high:
            start, end = self._bounds_at((low + high) // 2)
            found = self._text[start:end].partition(b"\t")[2]
            if found < name:
                low = end + 1
            else:
                high, first = start, found
        return first
