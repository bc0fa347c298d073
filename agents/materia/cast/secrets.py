"""A copy of an ignored file may hold secrets too, whatever it is called."""

import glob
import heapq
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from ....state.base.paths import is_within
from ....state.store.disk import OnDisk, read_from_disk
from .plumbing import Plumbing, split_paths
from .work import CastWork

_LARGEST = 64 * 1024
_MOST_READ = 500
_MOST_FOLDERS = 30
# A folder with more entries is taken for a build's or a package manager's.
_MOST_IN_A_FOLDER = 50
# These hold copies of the project's own files.
_BUILT = re.compile(r"(^|/)[._]?(build|dist|out|target|bin|obj|lib|site|public|next|node_modules|venv|[^/]*cache_*)/$")
_WORD = re.compile(rb"\w{3}")
_EXAMPLE = re.compile(r"example|sample|template|default|\.dist$", re.IGNORECASE)


def _likeliest(paths: Iterable[str], most: int) -> list[str]:
    return heapq.nsmallest(most, paths, key=lambda path: (path.count("/"), "/." not in f"/{path}", path))


def _read_ignored(root: str, work: CastWork, paths: Iterable[str]) -> dict[str, OnDisk]:
    """Through links, unless they lead to a file in view. A text with no word in it, such as `{}`, is no secret."""
    found = {}
    for path in paths:
        target = os.path.realpath(f"{root}/{path}")
        if not is_within(target, root) or work.is_private(os.path.relpath(target, root)):
            found[path] = read_from_disk(target, _LARGEST)
    return {path: file for path, file in found.items() if _WORD.search(file.data or b"")}


def _files_in_small_folders(root: str, work: CastWork) -> Iterator[str]:
    folders = (path for path in work.private if path.endswith("/") and not _BUILT.search(path))
    for folder in _likeliest(folders, _MOST_FOLDERS):
        entries = glob.iglob(f"{glob.escape(folder)}**", root_dir=root, recursive=True, include_hidden=True)
        if len(found := list(islice(entries, _MOST_IN_A_FOLDER + 1))) <= _MOST_IN_A_FOLDER:
            yield from found


def note_secrets(git: Plumbing, work: CastWork) -> None:
    """At the start. A `.env` that is still as its example has it holds no secret."""
    paths = _likeliest((path for path in work.private if not path.endswith("/")), _MOST_READ)
    if files := _read_ignored(git.root, work, [*paths, *_files_in_small_folders(git.root, work)]):
        others = split_paths(git.run("ls-files", "-z", "--others", "--modified", "--exclude-standard"))
        examples = (path for path in others if _EXAMPLE.search(os.path.basename(path)))
        on_disk = (read_from_disk(f"{git.root}/{path}", _LARGEST).version.content for path in examples)
        staged = (row.split()[1] for row in split_paths(git.run("ls-files", "-z", "--stage")))
        work.secrets = {file.version.content for file in files.values()}.difference(on_disk, staged)
        work.secret_files = {path for path in paths if path in files and files[path].version.content in work.secrets}


def find_copies(paths: Iterable[str], root: str, work: CastWork) -> dict[str, str]:
    """With their contents. Of a secret file and another that have come to be equal, the later one is the copy."""
    present = _read_ignored(root, work, work.secret_files).values()
    written_at = {file.version.content: file.changed_ns for file in present}
    copies = {}
    for path in paths if work.secrets else ():
        file = read_from_disk(f"{root}/{path}", _LARGEST)
        content = file.version.content
        if content in work.secrets or (content in written_at and written_at[content] <= file.changed_ns):
            copies[path] = content
    return copies
