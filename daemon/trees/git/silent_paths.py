"""Paths whose status can change with no event in the tree. Each sync checks, by stat, the file that decides it."""

import os
from typing import NamedTuple

from ....state.git.gitfile import named_git_dir

_MOST = 100


class _Witness(NamedTuple):
    file: str
    state: object
    is_folder: bool


def _state(file: str) -> object:
    """Git tells a missing file from one behind a loop of links."""
    try:
        info = os.stat(file)
    except OSError as error:
        return error.errno
    return info.st_ctime_ns, info.st_size, info.st_ino


class SilentPaths:
    def __init__(self, root: str) -> None:
        self._root = root
        self._witnesses: dict[str, _Witness] = {}

    def add(self, path: str) -> None:
        """A file with another hard link, or a symbolic link that stands where a tracked folder should."""
        self._add(path, f"{self._root}/{path}", is_folder=False)

    def add_gitfile_in(self, folder: str) -> None:
        """A folder with a `.git` file is a repository only while the git folder that it names is there."""
        if git_dir := named_git_dir(f"{self._root}/{folder}"):
            self._add(folder, f"{git_dir}/HEAD", is_folder=True)

    def _add(self, path: str, file: str, is_folder: bool) -> None:
        if len(self._witnesses) < _MOST or path in self._witnesses:
            self._witnesses[path] = _Witness(file, _state(file), is_folder)

    def take_changed(self) -> list[tuple[str, bool]]:
        """Each as a path and whether it is a folder. Looking at one again adds it again, if it is still silent."""
        changed = [path for path, witness in self._witnesses.items() if _state(witness.file) != witness.state]
        return [(path, self._witnesses.pop(path).is_folder) for path in changed]
