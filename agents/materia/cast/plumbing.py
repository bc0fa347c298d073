"""Git's objects and scratch indexes, for checkpoints and private trees. Paths are from the top of the working tree."""

import contextlib
import copy
import os
import shutil
import stat
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ....state.base.errors import LookoutError
from ....state.git.runner import Git
from ....state.timeline.versions import File
from ....state.timeline.working_tree import read_in_tree

SUBMODULE = 0o160000
_PATHS_IN_A_COMMAND = 200


class TreeEntry(NamedTuple):
    """What a tree or an index has at a path. The default is nothing."""

    mode: int = 0
    blob: str = ""


class EntryChange(NamedTuple):
    old: TreeEntry
    new: TreeEntry


def _entry(mode: str, blob: str) -> TreeEntry:
    return TreeEntry(int(mode, 8), blob) if int(mode, 8) else TreeEntry()


def split_paths(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join_paths(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def run_program(command: Sequence[str | bytes], cwd: str, environment: Mapping[str, str], stdin: bytes = b"") -> bytes:
    """No timeout, since the user's hooks take as long as they take, and no SIGKILL, which would leave index.lock."""
    name = os.path.basename(os.fsdecode(command[0]))
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(command, cwd=cwd, env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        raise LookoutError(f"{name} cannot be run in {cwd}: {error.strerror}.") from error
    with process:
        try:
            output, errors = process.communicate(stdin)
        finally:
            process.terminate()
            process.wait()
    if process.returncode:
        words = os.fsdecode((errors or output)[-2000:]).strip()
        raise LookoutError(f"{name} exited with status {process.returncode}. {words}".strip())
    return output


def run_jj(root: str, *arguments: str) -> bytes:
    return run_program(["jj", "--no-pager", "--color=never", *arguments], root, Git().environment)


def jj_git_folder(root: str) -> str:
    """Where a jj repository keeps its git objects."""
    return os.fsdecode(run_jj(root, "git", "root", "--ignore-working-copy")[:-1])


def _git_mode(mode: int) -> int:
    if stat.S_ISLNK(mode):
        return stat.S_IFLNK
    return 0o100755 if mode & stat.S_IXUSR else 0o100644


class Plumbing:
    def __init__(self, root: str, **variables: str) -> None:
        self.root = root
        self._git = Git()
        self._git.environment |= variables
        self._hooks_off = self._git.hooks_off(root)

    def with_index(self, file: str) -> "Plumbing":
        other = copy.copy(self)
        other._git = copy.copy(self._git)
        other._git.environment = self._git.environment | {"GIT_INDEX_FILE": file}
        return other

    def with_copy_of_index(self, file: str) -> "Plumbing":
        """The user's index spares hashing every file. It is only valid with its own time, which copy2 keeps."""
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(self.own_file("index"), file)
        return self.with_index(file)

    def run(self, *arguments: str, stdin: bytes = b"", hooks: bool = False) -> bytes:
        options = () if hooks else (*self._hooks_off, "-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
        return run_program(self._git.command(self.root, *options, *arguments), self.root, self._git.environment, stdin)

    def line(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def own_file(self, name: str) -> str:
        """In the repository's own folder."""
        return os.path.join(self.root, self.line("rev-parse", "--git-path", name))

    def head(self) -> str | None:
        """None before the first commit."""
        return self.line("rev-list", "--ignore-missing", "--max-count=1", "HEAD", "--") or None

    def _rows(self, command: Sequence[str], paths: Collection[str]) -> Iterable[tuple[list[str], str]]:
        listed = list(paths)
        for start in range(0, len(listed), _PATHS_IN_A_COMMAND):
            some = listed[start : start + _PATHS_IN_A_COMMAND]
            for row in split_paths(self.run("--literal-pathspecs", *command, "--", *some)):
                fields, _, path = row.partition("\t")
                yield fields.split(), path

    def in_tree(self, tree: str | None, paths: Collection[str]) -> dict[str, TreeEntry]:
        rows = self._rows(("ls-tree", "-z", tree), paths) if tree else ()
        found = {path: TreeEntry(int(mode, 8), blob) for (mode, kind, blob), path in rows if kind == "blob"}
        return {path: found.get(path, TreeEntry()) for path in paths}

    def in_index(self, paths: Collection[str]) -> dict[str, TreeEntry]:
        found = {
            path: TreeEntry(int(mode, 8), blob) for (mode, blob, _), path in self._rows(("ls-files", "-sz"), paths)
        }
        return {path: found.get(path, TreeEntry()) for path in paths}

    def differences(self, old_tree: str, new_tree: str) -> dict[str, EntryChange]:
        fields = split_paths(self.run("diff-tree", "-r", "-z", "--no-renames", old_tree, new_tree))
        found = {}
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, _ = header[1:].split()
            found[path] = EntryChange(_entry(old_mode, old_blob), _entry(new_mode, new_blob))
        return found

    def read(self, entry: TreeEntry, converted_for: str | None = None) -> File:
        """`converted_for` is a path: the bytes are then those that a checkout would write there."""
        if not entry.blob:
            return File()
        is_converted = converted_for and not stat.S_ISLNK(entry.mode)
        how = ("--filters", f"--path={converted_for}") if is_converted else ("blob",)
        return File(self.run("cat-file", *how, entry.blob), entry.mode, has_gits_mode=True)

    def write(self, file: File, converted_for: str | None = None, is_stored: bool = True) -> TreeEntry:
        if file.data is None:
            return TreeEntry()
        how = f"--path={converted_for}" if converted_for and not file.is_link else "--no-filters"
        storing = ["-w"] if is_stored else []
        return TreeEntry(_git_mode(file.mode), self.line("hash-object", *storing, how, "--stdin", stdin=file.data))

    def set_entries(self, entries: Mapping[str, TreeEntry]) -> None:
        if gone := [path for path, entry in entries.items() if not entry.blob]:
            self.run("update-index", "--force-remove", "-z", "--stdin", stdin=join_paths(gone))
        if rows := [f"{entry.mode:o} {entry.blob}\t{path}" for path, entry in entries.items() if entry.blob]:
            self.run("update-index", "-z", "--index-info", stdin=join_paths(rows))

    def take_from_disk(self, paths: Collection[str]) -> None:
        """Puts these paths in the index as they are, or takes them out."""
        present = {path for path in paths if read_in_tree(self.root, f"{self.root}/{path}", -1).version.exists}
        self.set_entries(dict.fromkeys(set(paths) - present, TreeEntry()))
        if present:
            self.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=join_paths(sorted(present)))
