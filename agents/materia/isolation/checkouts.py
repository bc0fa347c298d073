"""Makes and removes git worktrees and jj workspaces. Their files are moved by git's plumbing, under jj too."""

import contextlib
import os
import shutil
import subprocess
from typing import Protocol

from ....state.base.errors import LookoutError
from ...child.process import end_commands_with
from ..cast.plumbing import Plumbing, jj_git_folder, run_jj
from ..presence import private_file
from ..site import Site

_AUTHOR = {"NAME": "materia", "EMAIL": "materia@localhost"}


class Checkouts(Protocol):
    # For the user's own tree.
    git: Plumbing

    def anchor(self) -> str | None:
        """The commit beneath the user's files."""
        ...

    def indexed(self, index: str) -> Plumbing:
        """For the user's tree, with a scratch index of what is tracked there."""
        ...

    def add(self, root: str, index: str, anchor: str | None, tree: str) -> Plumbing:
        """For the new checkout, with a scratch index of the files that it has."""
        ...

    def show_as_committed(self, root: str, index: str, anchor: str | None, tree: str) -> None:
        """So that a role's `git status` shows its own task alone."""
        ...

    def forget(self, root: str) -> None:
        """Once its folder is gone."""
        ...


class GitWorktrees:
    def __init__(self, root: str) -> None:
        identity = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in _AUTHOR.items()}
        self.git = Plumbing(root, **identity)

    def anchor(self) -> str | None:
        return self.git.head()

    def indexed(self, index: str) -> Plumbing:
        return self.git.with_copy_of_index(index)

    def _commit(self, anchor: str | None, tree: str) -> str:
        parents = ("-p", anchor) if anchor else ()
        return self.git.line("commit-tree", "--no-gpg-sign", "-m", "The files before this task", *parents, tree)

    def add(self, root: str, index: str, anchor: str | None, tree: str) -> Plumbing:
        self.git.run("worktree", "add", "--quiet", "--detach", "--no-checkout", root, self._commit(anchor, tree))
        return Plumbing(root).with_index(index)

    def show_as_committed(self, root: str, index: str, anchor: str | None, tree: str) -> None:
        git = Plumbing(root)
        shutil.copy2(index, git.own_file("index"))  # Spares hashing every file.
        # Not `git reset`, which would move a branch that a command has checked out here.
        git.run("update-ref", "--no-deref", "HEAD", self._commit(anchor, tree))
        git.run("read-tree", "--reset", tree)

    def forget(self, root: str) -> None:
        self.git.run("worktree", "remove", "--force", "--force", root)


class JjWorkspaces:
    def __init__(self, root: str) -> None:
        self._root, self._folder = root, jj_git_folder(root)
        self.git = self._plumbing(root)

    def _plumbing(self, root: str) -> Plumbing:
        return Plumbing(root, GIT_DIR=self._folder, GIT_WORK_TREE=root)

    def anchor(self) -> str | None:
        return _commit_id(self._root, "latest(@- ~ root())") or None

    def _indexed(self, root: str, index: str) -> Plumbing:
        git = self._plumbing(root).with_index(index)
        git.run("read-tree", _commit_id(root, "@"))
        git.run("update-index", "-q", "--ignore-missing", "--refresh")
        return git

    def indexed(self, index: str) -> Plumbing:
        return self._indexed(self._root, index)

    def add(self, root: str, index: str, anchor: str | None, tree: str) -> Plumbing:
        run_jj(self._root, "workspace", "add", f"--name={_workspace_name(root)}", root)
        return self._indexed(root, index)

    def show_as_committed(self, root: str, index: str, anchor: str | None, tree: str) -> None:
        """Each such commit would stand in the user's log."""

    def forget(self, root: str) -> None:
        name = _workspace_name(root)
        run_jj(self._root, "abandon", "--ignore-working-copy", f'present("{name}"@)')
        run_jj(self._root, "workspace", "forget", "--ignore-working-copy", name)


def _commit_id(root: str, revision: str) -> str:
    return run_jj(root, "log", "--no-graph", "-r", revision, "-T", "commit_id").decode()


def _workspace_name(root: str) -> str:
    return f"materia-{os.path.basename(os.path.dirname(root))}"


def open_checkouts(site: Site) -> Checkouts:
    if not site.vcs:
        raise LookoutError(f"isolate and parallel need a git or jj repository, and {site.root} is none.")
    return JjWorkspaces(site.root) if site.vcs == "jj" else GitWorktrees(site.root)


def trees_folder(site: Site) -> str:
    """Holds a folder for each private tree. Only one cast runs in a working tree, so they are all that one's."""
    return os.path.realpath(private_file("trees", site.root))


def tree_in(folder: str, site: Site) -> str:
    """It has the project's name, which some build tools go by."""
    return os.path.join(folder, os.path.basename(site.root))


def remove_trees(site: Site) -> None:
    """For the holder of the tree's lock. Those of a cast that was killed go too."""
    folder = trees_folder(site)
    if not os.path.isdir(folder):
        return
    checkouts = open_checkouts(site) if site.vcs else None
    for name in os.listdir(folder):
        root = tree_in(os.path.join(folder, name), site)
        end_commands_with("PI_LOOKOUT_CAST_ROOT", root)
        _remove(root)
        with contextlib.suppress(LookoutError):  # It may never have been made.
            if checkouts:
                checkouts.forget(root)
    _remove(folder)


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):  # Some package managers leave folders that cannot be written.
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        shutil.rmtree(folder, ignore_errors=True)
