"""A copy of an ignored file may hold secrets too, whatever it is called."""

import glob
import heapq
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from ....state.store.disk import OnDisk, read_from_disk
from .plumbing import Plumbing, split_paths
from .work import CastWork

_LARGEST = 64 * 1024
_MOST_READ = 500
_MOST_FOLDERS = 30
# A folder with more entries is taken for a build's or a package manager's.
_MOST_IN_A_FOLDER = 50
_WORD = re.compile(rb"\w{3}")
_EXAMPLE = re.compile(r"example|sample|template|default|\.dist$", re.IGNORECASE)


def _likeliest(paths: Iterable[str], most: int) -> list[str]:
    return heapq.nsmallest(most, paths, key=lambda path: (path.count("/"), "/." not in f"/{path}", path))


def _read_ignored(root: str, paths: Iterable[str]) -> Iterator[OnDisk]:
    """Through links. A text with no word in it, such as `{}`, is no secret."""
    files = (read_from_disk(os.path.realpath(f"{root}/{path}"), _LARGEST) for path in paths)
    return (file for file in files if _WORD.search(file.data or b""))


def _ignored_files(work: CastWork) -> list[str]:
    return _likeliest((path for path in work.private if not path.endswith("/")), _MOST_READ)


def _files_in_small_folders(root: str, work: CastWork) -> Iterator[str]:
    for folder in _likeliest((path for path in work.private if path.endswith("/")), _MOST_FOLDERS):
        entries = glob.iglob(f"{glob.escape(folder)}**", root_dir=root, recursive=True, include_hidden=True)
        if len(found := list(islice(entries, _MOST_IN_A_FOLDER + 1))) <= _MOST_IN_A_FOLDER:
            yield from found


def note_secrets(git: Plumbing, work: CastWork) -> None:
    """At the start. A `.env` that is still as its example has it holds no secret."""
    paths = [*_ignored_files(work), *_files_in_small_folders(git.root, work)]
    if contents := {file.version.content for file in _read_ignored(git.root, paths)}:
        others = split_paths(git.run("ls-files", "-z", "--others", "--modified", "--exclude-standard"))
        examples = (path for path in others if _EXAMPLE.search(os.path.basename(path)))
        on_disk = (read_from_disk(f"{git.root}/{path}", _LARGEST).version.content for path in examples)
        staged = (row.split()[1] for row in split_paths(git.run("ls-files", "-z", "--stage")))
        work.secrets = contents.difference(on_disk, staged)
        work.examples = contents - work.secrets


def find_copies(paths: Iterable[str], root: str, work: CastWork) -> dict[str, str]:
    """With their contents. Of an ignored file and another that have come to be equal, the later one is the copy."""
    written_at = {file.version.content: file.changed_ns for file in _read_ignored(root, _ignored_files(work))}
    copies = {}
    for path in paths if work.secrets or written_at else ():
        file = read_from_disk(f"{root}/{path}", _LARGEST)
        content = file.version.content
        is_later = content in written_at and written_at[content] <= file.changed_ns
        if content in work.secrets or (is_later and content not in work.examples):
            copies[path] = content
    return copies
