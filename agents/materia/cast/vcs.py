"""Commits some paths, and no others, in a git or jj repository."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Protocol

from ....state.base.errors import LookoutError
from ....state.git.runner import Git
from ....state.store.disk import stat_signature
from ..site import Site
from .snapshots import join_paths, split_paths


class Checkpointer(Protocol):
    def uncommitted(self) -> set[str]: ...

    def commit(self, paths: set[str], message_file: str) -> str:
        """Returns the new commit's id."""
        ...


def _run(command: Sequence[str | bytes], root: str, stdin: bytes = b"", index: str | None = None) -> bytes:
    """No timeout, since the user's hooks take as long as they take, and no SIGKILL, which would leave index.lock."""
    name = os.path.basename(os.fsdecode(command[0]))
    pipe = subprocess.PIPE
    environment = Git().environment | ({"GIT_INDEX_FILE": index} if index else {})
    try:
        process = subprocess.Popen(command, cwd=root, env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        raise LookoutError(f"{root} is a {name} repository, but {name} cannot be run: {error.strerror}.") from error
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


class GitCheckpointer:
    def __init__(self, root: str, index: str | None = None) -> None:
        self._root, self._index = root, index
        self._hooks_off = Git().hooks_off(root)

    def _git(self, *arguments: str, stdin: bytes = b"", hooks: bool = False) -> bytes:
        command = Git().command(self._root, *(() if hooks else self._hooks_off), *arguments)
        return _run(command, self._root, stdin, self._index)

    def _status(self) -> list[str]:
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
        return split_paths(self._git("status", *options))

    def uncommitted(self) -> set[str]:
        return {row[3:] for row in self._status()}

    def commit(self, paths: set[str], message_file: str) -> str:
        status = self._status()
        new = [row[3:] for row in status if row.startswith("??") and row[3:] in paths]
        try:
            if new:
                self._on_paths(new, "add", "--intent-to-add")
            self._commit_with_hooks(sorted(paths), message_file)
        except BaseException:
            if new:
                self._on_paths(new, "reset", "--quiet")
            raise
        committed = split_paths(self._git("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", "HEAD"))
        if swept_in := ({row[3:] for row in status} - paths).intersection(committed):
            with tempfile.TemporaryDirectory() as folder:
                GitCheckpointer(self._root, os.path.join(folder, "index"))._amend_without(sorted(swept_in))
        return self._git("rev-parse", "HEAD").decode().strip()

    def _commit_with_hooks(self, paths: list[str], message_file: str) -> None:
        """A formatting hook mends files and refuses the commit. It gets one more try, with what it mended."""
        commit = ("commit", "--quiet", "--only", "--cleanup=whitespace", "-F", message_file)
        before = self._signatures(paths)
        try:
            self._on_paths(paths, *commit, hooks=True)
        except LookoutError:
            if self._signatures(paths) == before:
                raise
            self._on_paths(paths, *commit, hooks=True)

    def _signatures(self, paths: list[str]) -> dict[str, tuple[str, int]]:
        files = filter(os.path.lexists, (os.path.join(self._root, path) for path in paths))
        return {file: (stat_signature(info := os.lstat(file)), info.st_mode) for file in files}

    def _amend_without(self, paths: list[str]) -> None:
        """A hook that runs `git add -A` puts the user's work even into `commit --only`. Needs a scratch index."""
        before = self._git("rev-parse", "HEAD^@") or self._git("hash-object", "-t", "tree", "--stdin")
        self._git("read-tree", "HEAD")
        self._on_paths(paths, "reset", "--quiet", before.decode().strip())
        self._git("commit", "--quiet", "--amend", "--no-edit", "--allow-empty", "--cleanup=verbatim")

    def _on_paths(self, paths: list[str], *arguments: str, hooks: bool = False) -> None:
        # Not --literal-pathspecs: hooks would inherit it, and their own globs would match nothing.
        pathspecs = join_paths(f":(literal){path}" for path in paths)
        self._git(*arguments, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=pathspecs, hooks=hooks)


class JjCheckpointer:
    def __init__(self, root: str) -> None:
        self._root = root

    def _jj(self, *arguments: str) -> bytes:
        return _run(["jj", "--no-pager", "--color=never", *arguments], self._root)

    def _show(self, revision: str, template: str) -> bytes:
        return self._jj("log", "--no-graph", "-r", revision, "-T", template)

    def uncommitted(self) -> set[str]:
        both_ends = r'source.path() ++ "\0" ++ if(status == "renamed", path ++ "\0")'
        template = rf'if(status == "copied", path ++ "\0", {both_ends})'
        return set(split_paths(self._jj("diff", "-r", "@", "-T", template)))

    def commit(self, paths: set[str], message_file: str) -> str:
        with open(message_file, encoding="utf-8") as file:
            message = file.read()
        filesets = ['root-file:"{}"'.format(path.replace("\\", "\\\\").replace('"', '\\"')) for path in sorted(paths)]
        # `jj commit` would overwrite the description of the user's change and take its bookmarks along.
        is_users = self._show("@", 'if(description || local_bookmarks, "yes")')
        command = ("split", "--insert-before", "@") if is_users else ("commit",)
        self._jj(*command, f"--message={message}", "--", *filesets)
        return self._show("@-", "commit_id").decode()


def open_checkpointer(site: Site, prefer_git: bool = False) -> Checkpointer | None:
    if site.vcs == "git" or (prefer_git and site.has_git):
        return GitCheckpointer(site.root)
    return JjCheckpointer(site.root) if site.vcs else None
