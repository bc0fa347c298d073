"""Finds what has changed inside a private tree's submodules, which no git tree of the project can hold."""

import contextlib
import os

from ....state.base.errors import LookoutError
from ..cast.plumbing import SUBMODULE, Plumbing, split_paths


def changes_in_submodules(git: Plumbing) -> set[str]:
    """Paths from the top of the private tree."""
    if not os.path.exists(f"{git.root}/.gitmodules"):
        return set()
    rows = split_paths(git.run("ls-files", "-z", "--stage"))
    modules = [row.partition("\t") for row in rows if row.startswith(f"{SUBMODULE:o} ")]
    return {
        f"{module}/{path}"
        for fields, _, module in modules
        for path in _changes_in(f"{git.root}/{module}", fields.split()[1])
    }


def _changes_in(folder: str, commit: str) -> list[str]:
    if os.path.islink(folder):
        return []
    if not os.path.lexists(f"{folder}/.git"):  # It is not checked out, so every file is new.
        return [os.path.relpath(f"{above}/{name}", folder) for above, _, names in os.walk(folder) for name in names]
    git = Plumbing(folder)
    options = "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"
    changes = [*(row[3:] for row in split_paths(git.run("status", *options))), *changes_in_submodules(git)]
    with contextlib.suppress(LookoutError):  # It may not have that commit.
        changes += git.differences(commit, "HEAD")
    return changes
