"""Copies the files that a loadout's `copy` names into a private tree."""

import glob
import os
import shutil

from ....state.base.paths import is_within
from ..site import Site


def files_to_copy(pattern: str, home: str) -> list[str]:
    """A name that exists is no pattern, whatever characters it has."""
    names = [pattern] if os.path.lexists(f"{home}/{pattern}") else glob.glob(pattern, root_dir=home, recursive=True)
    return [os.path.normpath(name) for name in names if os.path.exists(f"{home}/{name}")]


def copy_files(pattern: str, home: str, tree: Site) -> None:
    """What the tree has already stays, since it may be a task's work."""

    def to_pass_over(folder: str, names: list[str]) -> list[str]:
        there = os.path.join(tree.folder, os.path.relpath(folder, home))
        return [name for name in names if _is_taken(f"{there}/{name}")]

    for name in files_to_copy(pattern, home):
        source, target = f"{home}/{name}", f"{tree.folder}/{name}"
        if _is_taken(target) or not is_within(os.path.realpath(target), tree.root):
            continue
        if os.path.isdir(source):
            shutil.copytree(source, target, symlinks=True, ignore=to_pass_over, dirs_exist_ok=True)
        else:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copy2(source, target)


def _is_taken(path: str) -> bool:
    return os.path.islink(path) or os.path.isfile(path)
