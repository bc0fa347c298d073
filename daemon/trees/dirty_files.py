"""The files of a tree that differ from its last commit, and which of them changed when."""

from typing import NamedTuple

from .contents import Fingerprint
from .events import Scope
from .git.porcelain import ABSENT

_SHORTEST_LOG = 10_000


class DirtyFile(NamedTuple):
    fingerprint: Fingerprint
    head_blob: str
    ctime_ns: int
    # Differs from the index too, and not through a conflict: git did not put this content there.
    unstaged: bool
    # On disk. 0 if the file is absent.
    mode: int = 0
    size: int = 0
    # 0 if it is not in HEAD.
    head_mode: int = 0
    # The size on disk that the index recorded while the file was as HEAD has it. -1 if that is not known.
    head_size: int = -1
    # What the index has, if that is not HEAD's blob.
    staged_blob: str = ABSENT
    staged_mode: int = 0
    # For an untracked file: the highest folder above it that holds no tracked file, with a slash, else its own path.
    untracked_row: str = ""


# None for a file that is no longer dirty.
Updates = dict[str, DirtyFile | None]


class LogPosition(NamedTuple):
    """How far a reader has followed one log."""

    log: list[str]
    length: int


class DirtyFiles:
    def __init__(self) -> None:
        # A path that ends in a slash is an untracked folder with too many files to list.
        self.files: dict[str, DirtyFile] = {}
        self.log: list[str] = []
        # Some of the contents that the latest change brought, by their ids, until the record takes them.
        self.just_read: dict[str, bytes] = {}

    def apply(self, updates: Updates, contents: dict[str, bytes] | None = None) -> None:
        if updates:
            self.just_read = contents or {}
        if len(self.log) > max(_SHORTEST_LOG, 2 * len(self.files)):
            self.log = []
        for path, file in updates.items():
            if file is None:
                del self.files[path]
            else:
                self.files[path] = file
        self.log += updates

    def fingerprint_of(self, path: str) -> Fingerprint | None:
        return file.fingerprint if (file := self.files.get(path)) else None

    def within(self, scope: Scope) -> set[str]:
        paths = {path for path in scope.files if path in self.files}
        if prefixes := scope.prefixes:
            paths.update(path for path in self.files if path.startswith(prefixes))
        return paths

    @property
    def position(self) -> LogPosition:
        return LogPosition(self.log, len(self.log))

    def changed_since(self, position: LogPosition | None) -> set[str] | None:
        """None if the log no longer reaches back that far."""
        return set(self.log[position.length :]) if position and position.log is self.log else None
