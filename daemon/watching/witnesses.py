"""Files that a barrier checks by stat, because their events may come after its cookie."""

import contextlib
import glob
import os
import stat
from itertools import islice

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ...state.base.paths import is_within
from ..stamps import Stamp, stamp

_MOST_NAMED = 256
# A stamp that no file has.
_UNKNOWN = (-1, -1, -1)


class GitWitnesses:
    """Nearly every git command that bears on a summary writes one of these files."""

    def __init__(self, own: str, common: str) -> None:
        self._head = f"{own}/HEAD"
        self._common = common
        self._fixed = [self._head, f"{own}/index", f"{common}/packed-refs", f"{common}/config"]
        self._fixed += [f"{folder}/reftable/tables.list" for folder in {own, common}]
        self._stamps: dict[str, Stamp] = {}
        self.renew()

    def renew(self) -> None:
        """Before a look at everything."""
        self._stamps = {file: stamp(file) for file in (*self._fixed, *self._branch_ref())}

    def _branch_ref(self) -> list[str]:
        with contextlib.suppress(LookoutError):
            head = read_user_file(self._head) or b""
            if head.startswith(b"ref: ") and b"\0" not in head:
                return [f"{self._common}/{os.fsdecode(head.removeprefix(b'ref: ').strip())}"]
        return []

    def heard(self, path: str) -> None:
        if path in self._stamps:
            self._stamps[path] = stamp(path)
        if path == self._head:
            kept = {file: self._stamps[file] for file in self._fixed}
            self._stamps = kept | {file: stamp(file) for file in self._branch_ref()}

    def unheard(self) -> set[tuple[str, Stamp]]:
        """The files that have changed since their last event, each as it was then."""
        return {(file, known) for file, known in self._stamps.items() if stamp(file) != known}


def _look(path: str) -> Stamp:
    """A folder counts as changed only when another takes its place."""
    try:
        info = os.lstat(path)
    except OSError:
        return None
    return (0, 0, info.st_ino) if stat.S_ISDIR(info.st_mode) else (info.st_ctime_ns, info.st_size, info.st_ino)


class NamedFiles:
    """The files that tools have named lately."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp] = {}

    def add(self, path: str) -> None:
        """Its last name may be a glob."""
        folder, name = os.path.split(path)
        matches = islice(glob.iglob(name, root_dir=folder), _MOST_NAMED // 2)
        for file in (*(f"{folder}/{match}" for match in matches), path):
            self._stamps[file] = self._stamps.pop(file, _UNKNOWN)
            if len(self._stamps) > _MOST_NAMED:
                del self._stamps[next(iter(self._stamps))]

    def heard(self, path: str) -> None:
        if path in self._stamps:
            self._stamps[path] = _look(path)

    def take_changed(self, roots: list[str]) -> list[str]:
        """Those in these trees that are new to us, or have changed since their last event."""
        now = {file: _look(file) for file in self._stamps if any(is_within(file, root) for root in roots)}
        changed = [file for file in now if now[file] != self._stamps[file]]
        self._stamps.update(now)
        return changed
