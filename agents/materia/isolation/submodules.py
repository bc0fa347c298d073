"""Finds what has changed inside a private tree's submodules, which no git tree of the project can hold."""

import os

from ..cast.plumbing import SUBMODULE, Plumbing, split_paths


def changes_in_submodules(git: Plumbing) -> set[str]:
    """Paths from the top of the private tree."""
    if not os.path.exists(f"{git.root}/.gitmodules"):
        return set()
    rows = split_paths(git.run("ls-files", "-z", "--stage"))
    modules = [row.partition("\t")[2] for row in rows if row.startswith(f"{SUBMODULE:o} ")]
    return {f"{module}/{path}" for module in modules for path in _changes_in(f"{git.root}/{module}")}


def _changes_in(folder: str) -> list[str]:
    if os.path.islink(folder):
        return []
    if not os.path.lexists(f"{folder}/.git"):  # It is not checked out, so every file is new.
        return [os.path.relpath(f"{above}/{name}", folder) for above, _, names in os.walk(folder) for name in names]
    git = Plumbing(folder)
    options = "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"
    return [*(row[3:] for row in split_paths(git.run("status", *options))), *changes_in_submodules(git)]
