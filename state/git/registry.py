"""The repositories that have our git hooks. The daemon keeps their trees warm, and `uninstall` finds them here."""

import contextlib
import os
from hashlib import sha256

from ..base.files import replace_file
from ..base.paths import state_dir


class PathSet:
    """One file a path, so that concurrent changes need no lock."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _entry(self, path: str) -> str:
        return os.path.join(state_dir(self._name), sha256(os.fsencode(path)).hexdigest()[:24])

    def add(self, path: str) -> None:
        replace_file(self._entry(path), os.fsencode(path))

    def discard(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._entry(path))

    def paths(self) -> list[str]:
        found = set()
        for entry in os.scandir(state_dir(self._name)):
            with contextlib.suppress(OSError), open(entry.path, "rb") as file:
                found.add(os.fsdecode(file.read()))
        return sorted(path for path in found if os.path.isabs(path) and "\0" not in path)


_working_trees = PathSet("repositories")
register, unregister, registered = _working_trees.add, _working_trees.discard, _working_trees.paths
# The hooks live here, and outlive the linked worktree from which they were installed.
git_dirs = PathSet("git-dirs")
