"""A copy of an ignored file may hold secrets too, whatever it is called."""

import heapq
import os
from collections.abc import Iterable

from ....state.store.disk import read_from_disk
from .plumbing import Plumbing, split_paths

_LARGEST = 64 * 1024
_MOST_READ = 500


def _contents(root: str, paths: Iterable[str]) -> dict[str, str]:
    files = ((path, read_from_disk(f"{root}/{path}", _LARGEST)) for path in paths)
    return {path: file.version.content for path, file in files if file.data and file.data.strip()}


def secret_contents(git: Plumbing, ignored: set[str]) -> set[str]:
    """The ids of what only ignored files hold. A `.env` that is still as its example has it holds no secret."""
    likeliest = heapq.nsmallest(_MOST_READ, ignored, key=lambda path: (path.count("/"), "/." not in f"/{path}"))
    secrets = set(_contents(git.root, likeliest).values())
    if not secrets:
        return secrets
    sizes = {os.lstat(f"{git.root}/{path}").st_size for path in likeliest if os.path.lexists(f"{git.root}/{path}")}
    others = split_paths(git.run("ls-files", "-z", "--others", "--modified", "--exclude-standard"))
    alike = (path for path in others if read_from_disk(f"{git.root}/{path}", -1).version.size in sizes)
    staged = (row.split()[1] for row in split_paths(git.run("ls-files", "-z", "--stage")))
    return secrets.difference(_contents(git.root, alike).values(), staged)


def copies_among(paths: Iterable[str], root: str, secrets: set[str]) -> set[str]:
    return {path for path, content in _contents(root, paths if secrets else ()).items() if content in secrets}
