"""Commits some files and some lines, and no others, in a git or jj repository."""

import contextlib
import json
import os
import tempfile
from collections.abc import Collection, Mapping
from typing import Protocol

from ....state.base.errors import LookoutError
from ....state.base.interrupts import uninterrupted
from ....state.store.disk import stat_signature
from ....state.timeline.merge import Conflict, apply_change
from ....state.timeline.versions import File
from ....state.timeline.working_tree import write_file
from ..site import Site
from .plumbing import Plumbing, TreeEntry, jj_git_folder, run_jj, split_paths


class Checkpointer(Protocol):
    def uncommitted(self) -> set[str]: ...

    def committed(self, paths: Collection[str]) -> dict[str, TreeEntry]:
        """What a checkpoint would be made on. A path for which that is not known is left out."""
        ...

    def read(self, path: str, entry: TreeEntry) -> File:
        """As it would stand on disk."""
        ...

    def commit(self, whole: set[str], parts: Mapping[str, File], message_file: str, staged: set[str]) -> str:
        """`whole` go in as they are on disk, and `parts` as they are given. Returns the new commit's id.

        Of `staged`, the index has a version of the user's that the files do not.
        """
        ...


class GitCheckpointer:
    def __init__(self, root: str) -> None:
        self._git = Plumbing(root)

    def uncommitted(self) -> set[str]:
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
        return {row[3:] for row in split_paths(self._git.run("status", *options))}

    def committed(self, paths: Collection[str]) -> dict[str, TreeEntry]:
        return self._git.in_tree(self._git.head(), paths)

    def read(self, path: str, entry: TreeEntry) -> File:
        return self._git.read(entry, path)

    def commit(self, whole: set[str], parts: Mapping[str, File], message_file: str, staged: set[str]) -> str:
        """As `git commit --only` does it, with an index of its own. That command cannot take part of a file."""
        git = self._git
        self._require_no_operation()
        parent, others = git.head(), self.uncommitted() - whole
        wanted = {path: git.write(file, path) for path, file in parts.items()}
        index = git.own_file("materia-index")
        scratch = git.with_copy_of_index(index)
        try:
            scratch.run("read-tree", *(("--reset", parent) if parent else ("--empty",)))
            scratch.set_entries(wanted)
            self._commit_with_hooks(scratch, whole, wanted, message_file)
        finally:
            with uninterrupted():
                if git.head() != parent:
                    self._take_out(scratch, others, wanted, parent)
                    self._update_index(whole, {*parts, *staged}, parent)
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(index)
        return git.line("rev-parse", "HEAD")

    def _require_no_operation(self) -> None:
        """A commit would conclude it, with only the cast's files."""
        for file, operation in (("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick")):
            if self._git.line("rev-list", "--ignore-missing", "--max-count=1", file, "--"):
                raise LookoutError(f"No checkpoint can be made during a {operation}.", "Finish that first.")

    def _commit_with_hooks(self, scratch: Plumbing, whole: set[str], parts: Collection[str], message_file: str) -> None:
        """A formatting hook mends files and refuses the commit. It gets one more try, with what it mended."""

        def attempt() -> None:
            scratch.take_from_disk(whole)
            scratch.run("commit", "--quiet", "--cleanup=whitespace", "-F", message_file, hooks=True)

        before = self._signatures([*whole, *parts])
        try:
            attempt()
        except LookoutError:
            if self._signatures([*whole, *parts]) == before:
                raise
            attempt()

    def _signatures(self, paths: list[str]) -> dict[str, tuple[str, int]]:
        files = filter(os.path.lexists, (os.path.join(self._git.root, path) for path in paths))
        return {file: (stat_signature(info := os.lstat(file)), info.st_mode) for file in files}

    def _take_out(self, scratch: Plumbing, others: set[str], parts: dict[str, TreeEntry], parent: str | None) -> None:
        """A hook that runs `git add` puts the user's work into the commit."""
        changed = split_paths(scratch.run("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", "HEAD"))
        wanted = scratch.in_tree(parent, others.intersection(changed)) | parts
        if scratch.in_tree("HEAD", wanted) != wanted:
            scratch.run("read-tree", "--reset", "HEAD")
            scratch.set_entries(wanted)
            scratch.run("commit", "--quiet", "--amend", "--no-edit", "--allow-empty", "--cleanup=verbatim")

    def _update_index(self, whole: set[str], merged: set[str], parent: str | None) -> None:
        """What the user had staged stays staged, on top of the new commit, unless it conflicts with a whole file."""
        git = self._git
        entries = git.in_tree("HEAD", whole)
        staged, old = git.in_index(merged), git.in_tree(parent, merged)
        for path, new in git.in_tree("HEAD", merged).items():
            with contextlib.suppress(Conflict):
                entries[path] = git.write(apply_change(*map(git.read, (staged[path], old[path], new))))
        git.set_entries(entries)


class JjCheckpointer:
    def __init__(self, root: str) -> None:
        self._root = root
        folder = jj_git_folder(root)
        self._objects = Plumbing(folder, GIT_DIR=folder)

    def _show(self, revision: str, template: str) -> str:
        return run_jj(self._root, "log", "--no-graph", "-r", revision, "-T", template).decode()

    def uncommitted(self) -> set[str]:
        both_ends = r'source.path() ++ "\0" ++ if(status == "renamed", path ++ "\0")'
        template = rf'if(status == "copied", path ++ "\0", {both_ends})'
        return set(split_paths(run_jj(self._root, "diff", "-r", "@", "-T", template)))

    def committed(self, paths: Collection[str]) -> dict[str, TreeEntry]:
        parents = self._show("@- ~ root()", 'commit_id ++ " "').split() or [None]
        first, *others = (self._objects.in_tree(parent, paths) for parent in parents)
        return {path: entry for path, entry in first.items() if all(other[path] == entry for other in others)}

    def read(self, path: str, entry: TreeEntry) -> File:
        return self._objects.read(entry)

    def commit(self, whole: set[str], parts: Mapping[str, File], message_file: str, staged: set[str]) -> str:
        with open(message_file, encoding="utf-8") as file:
            message = file.read()
        paths = sorted([*whole, *parts])
        filesets = ['root-file:"{}"'.format(path.replace("\\", "\\\\").replace('"', '\\"')) for path in paths]
        # `jj commit` would overwrite the description of the user's change and take its bookmarks along.
        is_users = self._show("@", 'if(description || local_bookmarks, "yes")')
        command = ("split", "--insert-before", "@") if is_users else ("commit",)
        with tempfile.TemporaryDirectory() as folder:
            selection = _selecting(parts, folder) if parts else []
            run_jj(self._root, *command, *selection, f"--message={message}", "--", *filesets)
        return self._show("@-", "commit_id")


def _selecting(parts: Mapping[str, File], folder: str) -> list[str]:
    """jj takes part of a file only from a diff editor. This one copies the parts over what it is offered."""
    files = os.path.join(folder, "parts")
    for path, file in parts.items():
        write_file(files, f"{files}/{path}", file, folder)
    arguments = json.dumps(["-PRpf", f"{files}/.", "$right"], ensure_ascii=False)
    settings = ("program=cp", f"edit-args={arguments}")
    return ["--tool=materia", *(f"--config=merge-tools.materia.{setting}" for setting in settings)]


def open_checkpointer(site: Site, prefer_git: bool = False) -> Checkpointer | None:
    if site.vcs == "git" or (prefer_git and site.has_git):
        return GitCheckpointer(site.root)
    return JjCheckpointer(site.root) if site.vcs else None
