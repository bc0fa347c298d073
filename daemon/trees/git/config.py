"""Where a repository keeps its data, the configuration that bears on its status, and the files that it comes from."""

import asyncio
import contextlib
import os
import re
import time
from typing import NamedTuple

from ....state.base.errors import LookoutError
from ....state.base.files import read_user_file
from ....state.base.paths import is_within
from ....state.git.runner import Git, GitError
from ...git_process import run_git
from ...stamps import Stamps

_FALSE = ("false", "no", "off", "0", "")
# These decide the upstream and nothing about files. They change with every new tracking branch.
_UPSTREAM_SECTIONS = ("branch.", "remote.")


class GitDirs(NamedTuple):
    own: str
    common: str


async def _locate(git: Git, root: str) -> GitDirs:
    questions = ("--show-toplevel", "--git-dir", "--git-common-dir")
    answers = (await run_git(git, root, "rev-parse", *questions)).split(b"\n")[:-1]
    if len(answers) != len(questions):  # A path holds a newline, and rev-parse has no -z.
        answers = [(await run_git(git, root, "rev-parse", question))[:-1] for question in questions]
    top, own, common = (os.path.realpath(os.path.join(root, os.fsdecode(answer))) for answer in answers)
    if not os.path.samefile(top, root):
        raise GitError(f"git takes {top} as the working tree of {root}/.git. Check that .git and its core.worktree.")
    return GitDirs(own, common)


def _content(path: str) -> bytes:
    with contextlib.suppress(LookoutError):
        return read_user_file(path) or b""
    return b"unreadable filter"  # Reads as an attribute, so that git is asked.


class Config:
    def __init__(self, git: Git, root: str, dirs: GitDirs, listing: bytes, read_at: int) -> None:
        self.dirs = dirs
        self._root = root
        self._home = git.environment.get("HOME", "")
        fields = os.fsdecode(listing).split("\0")[:-1]
        entries = [(origin, *entry.partition("\n")) for origin, entry in zip(fields[::2], fields[1::2], strict=True)]
        self._values = {key: value if has_value else "true" for _, key, has_value, value in entries}

        self.hash_name = self._values.get("extensions.objectformat", "sha1").lower()
        self.reftable = self._values.get("extensions.refstorage") == "reftable"
        self.filemode = self._flag("core.filemode", True)
        self.autocrlf = self._flag("core.autocrlf")
        self.exact_names = not self._flag("core.ignorecase") and not self._flag("core.precomposeunicode")
        self.finds_copies = self._values.get("status.renames", self._values.get("diff.renames", "")).startswith("cop")
        self.counts_untracked = self._flag("status.showuntrackedfiles", True)
        self.lists_all_untracked = self._values.get("status.showuntrackedfiles") == "all"
        self.follows_branch = any(key.startswith("includeif.onbranch:") for key in self._values)
        filters = (value for key, value in self._values.items() if key.startswith("filter."))
        # Any word of a filter's command may name a program.
        self.filter_words = {word for command in filters for word in re.findall(r"[\w.+-]+", command)}
        self.attributes_from_tree = "attr.tree" in self._values or "GIT_ATTR_SOURCE" in git.environment

        user = os.path.join(git.environment.get("XDG_CONFIG_HOME") or f"{self._home}/.config", "git")
        system = ["/etc", os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(git.program or ""))), "etc")]
        system = [folder for folder in dict.fromkeys(system) if os.path.isdir(folder)]
        attribute_files = [
            self._path(self._values.get("core.attributesfile", f"{user}/attributes")),
            f"{dirs.common}/info/attributes",
            *(f"{folder}/gitattributes" for folder in system),
        ]
        rule_files = [
            self._path(self._values.get("core.excludesfile", f"{user}/ignore")),
            f"{dirs.common}/info/exclude",
            f"{dirs.own}/info/sparse-checkout",
        ]
        self.attributes = b"\n".join(map(_content, attribute_files))
        # While this stays equal, so does the status of every file.
        self.signature = (
            [entry[1:] for entry in entries if not entry[1].startswith(_UPSTREAM_SECTIONS)],
            self.attributes,
            list(map(_content, rule_files)),
        )

        files = {*attribute_files, *rule_files, f"{dirs.common}/config", f"{dirs.own}/config.worktree"}
        for variable, usual in (
            ("GIT_CONFIG_GLOBAL", [f"{self._home}/.gitconfig", f"{user}/config"]),
            ("GIT_CONFIG_SYSTEM", [f"{folder}/gitconfig" for folder in system]),
        ):
            files.update([self._path(git.environment[variable])] if git.environment.get(variable) else usual)
        for origin, key, _, value in entries:
            file = self._path(origin.removeprefix("file:")) if origin.startswith("file:") else None
            files.update([file] if file else [])
            if key.startswith(("include.", "includeif.")) and key.endswith(".path"):
                files.add(self._path(value, file and os.path.dirname(file)))
        self.files = Stamps(files, read_at)
        self.unwatched_files = Stamps((file for file in files if not self._sends_events(file)), read_at)

    def _flag(self, key: str, default: bool = False) -> bool:
        return self._values[key].lower() not in _FALSE if key in self._values else default

    def _path(self, text: str, base: str | None = None) -> str:
        text = self._home + text[1:] if text.startswith("~/") else os.path.expanduser(text)
        return os.path.join(base or self._root, text) if text else os.devnull

    def _sends_events(self, file: str) -> bool:
        watched = os.path.basename(file) in ("config", "config.worktree") and os.path.dirname(file) in self.dirs
        watched = watched or any(is_within(file, f"{folder}/info") for folder in self.dirs)
        return watched and not os.path.islink(file) and not os.path.islink(os.path.dirname(file))


async def read_config(git: Git, root: str, dirs: GitDirs | None) -> Config:
    read_at = time.time_ns()
    listing = run_git(git, root, "config", "--list", "--show-origin", "-z")
    if dirs:
        return Config(git, root, dirs, await listing, read_at)
    return Config(git, root, *await asyncio.gather(_locate(git, root), listing), read_at)
