"""Where a repository keeps its data, the configuration that bears on its status, and the files that it comes from."""

import asyncio
import contextlib
import os
import re
import shlex
import time
from typing import NamedTuple

from ....state.base.errors import LookoutError
from ....state.base.files import read_user_file
from ....state.base.paths import is_within
from ....state.git.runner import Git, GitError
from ...git_process import run_git
from ...stamps import Stamps, stamp

_FALSE = ("false", "no", "off", "0", "")
# These decide the upstream and nothing about files. They change with every new tracking branch.
_UPSTREAM_SECTIONS = ("branch.", "remote.")
_CLEANING_FILTER = re.compile(r"filter\..*\.(clean|process)")
_MOVING_VARIABLES = ("GIT_INDEX_FILE", "GIT_REFERENCE_BACKEND", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE")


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
        raise GitError(f"git takes {top} as the working tree of {root}/.git.", "Check that .git and its core.worktree.")
    return GitDirs(own, common)


def _content(path: str) -> bytes:
    with contextlib.suppress(LookoutError):
        return read_user_file(path) or b""
    return b"unreadable filter"  # Reads as an attribute, so that git is asked.


class _Setting(NamedTuple):
    scope: str
    origin: str
    key: str
    value: str


def _parse(listing: bytes) -> list[_Setting]:
    fields, settings = os.fsdecode(listing).split("\0")[:-1], []
    for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        key, has_value, value = entry.partition("\n")
        settings.append(_Setting(scope, origin, key, value if has_value else "true"))
    return settings


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


def _user_folder(git: Git) -> str:
    environment = git.environment
    return os.path.join(environment.get("XDG_CONFIG_HOME") or environment.get("HOME", "") + "/.config", "git")


def default_ignore_file(git: Git) -> str:
    return f"{_user_folder(git)}/ignore"


class Config:
    def __init__(self, git: Git, root: str, dirs: GitDirs, settings: list[_Setting], read_at: int) -> None:
        self.dirs = dirs
        self._root = root
        self._environment = environment = git.environment
        self._user_folder = _user_folder(git)
        self._values = values = {setting.key: setting.value for setting in settings}

        self._tracking = [setting for setting in settings if setting.key.endswith((".remote", ".merge"))]

        self.hash_name = values.get("extensions.objectformat", "sha1").lower()
        self.index_file = os.path.join(root, environment.get("GIT_INDEX_FILE") or f"{dirs.own}/index")
        ref_store = environment.get("GIT_REFERENCE_BACKEND") or values.get("extensions.refstorage", "files")
        self.refs_in_files = ref_store == "files"
        # The name of a setting that takes some of git's data out of its usual place.
        self.kept_elsewhere = next((name for name in _MOVING_VARIABLES if name in environment), None)
        if ref_store not in ("files", "reftable"):
            self.kept_elsewhere = self.kept_elsewhere or "extensions.refStorage"
        self.filemode = self._flag("core.filemode", True)
        self.autocrlf = self._flag("core.autocrlf")
        self.is_sparse = self._flag("core.sparsecheckout")
        self.wants_sparse_index = self.is_sparse and self._flag("index.sparse")
        self.wants_split_index = self._flag("core.splitindex")
        self.ignores_case = self._flag("core.ignorecase")
        self.exact_names = not self.ignores_case and not self._flag("core.precomposeunicode")
        self.finds_copies = values.get("status.renames", values.get("diff.renames", "")).startswith("cop")
        self.counts_untracked = self._flag("status.showuntrackedfiles", True)
        self.lists_all_untracked = values.get("status.showuntrackedfiles") == "all"
        self.follows_branch = any(key.startswith("includeif.onbranch:") for key in values)
        self.attributes_from_tree = "attr.tree" in values or "GIT_ATTR_SOURCE" in environment
        filters = [value for key, value in values.items() if _CLEANING_FILTER.fullmatch(key)]
        # Any word of a filter's command may name a program.
        self.filter_words = {word for command in filters for word in re.findall(r"[\w.+-]+", command)}

        system = _system_folders(git)
        self.ignore_files = [
            self._path(values.get("core.excludesfile", default_ignore_file(git))),
            f"{dirs.common}/info/exclude",
        ]
        attribute_files = self._attribute_files(system)
        rule_files = [*self.ignore_files, f"{dirs.own}/info/sparse-checkout"]
        filter_files = self._filter_files(git, filters)
        self.attributes = b"\n".join(map(_content, attribute_files))
        # While this stays equal, so does the status of every file.
        self.signature = (
            [(key, value) for _, _, key, value in settings if not key.startswith(_UPSTREAM_SECTIONS)],
            self.attributes,
            # Git may have read one in the middle of a save that changed nothing.
            [(_content(file), stamp(file)) for file in rule_files],
            list(map(stamp, filter_files)),
        )
        files = {*attribute_files, *rule_files, *filter_files, *self._config_files(settings, system)}
        self.files = Stamps(files, read_at)
        self.unwatched_files = Stamps((file for file in files if not self._sends_events(file)), read_at)

    def upstream_of(self, branch: str | None) -> list[tuple[str, str]]:
        """Its settings, which are equal for branches with one upstream."""
        keys = f"branch.{branch}.remote", f"branch.{branch}.merge"
        return [(key.rpartition(".")[2], value) for _, _, key, value in self._tracking if key in keys]

    def _attribute_files(self, system: list[str]) -> list[str]:
        return [
            self._path(self._values.get("core.attributesfile", f"{self._user_folder}/attributes")),
            f"{self.dirs.common}/info/attributes",
            *(f"{folder}/gitattributes" for folder in system),
        ]

    def _filter_files(self, git: Git, commands: list[str]) -> list[str]:
        """The programs and scripts that the filters' commands name."""
        files = set()
        for word in {word for command in commands for word in _words(command)}:
            file = self._path(re.sub(r"^\$(HOME\b|\{HOME\})", "~", word))
            # A script may be made later.
            files.add(file if os.path.isfile(file) or "/" in word else git.find(word) or ("." in word and file))
        return sorted(file for file in files if file and not file.startswith("/dev/"))

    def _config_files(self, settings: list[_Setting], system: list[str]) -> set[str]:
        files = {f"{self.dirs.common}/config", f"{self.dirs.own}/config.worktree"}
        for variable, usual in (
            ("GIT_CONFIG_GLOBAL", [self._path("~/.gitconfig"), f"{self._user_folder}/config"]),
            ("GIT_CONFIG_SYSTEM", [f"{folder}/gitconfig" for folder in system]),
        ):
            files.update([self._path(self._environment[variable])] if self._environment.get(variable) else usual)
        for _, origin, key, value in settings:
            file = self._path(origin.removeprefix("file:")) if origin.startswith("file:") else None
            files.update([file] if file else [])
            if key.startswith(("include.", "includeif.")) and key.endswith(".path"):
                files.add(self._path(value, file and os.path.dirname(file)))
        return files

    def _flag(self, key: str, default: bool = False) -> bool:
        return self._values[key].lower() not in _FALSE if key in self._values else default

    def _path(self, text: str, base: str | None = None) -> str:
        text = self._environment.get("HOME", "") + text[1:] if text.startswith("~/") else os.path.expanduser(text)
        return os.path.join(base or self._root, text) if text else os.devnull

    def _sends_events(self, file: str) -> bool:
        watched = os.path.basename(file) in ("config", "config.worktree") and os.path.dirname(file) in self.dirs
        watched = watched or any(is_within(file, f"{folder}/info") for folder in self.dirs)
        return watched and not os.path.islink(file) and not os.path.islink(os.path.dirname(file))


def _system_folders(git: Git) -> list[str]:
    installation = os.path.dirname(os.path.dirname(os.path.realpath(git.program or "")))
    return [folder for folder in dict.fromkeys(["/etc", os.path.join(installation, "etc")]) if os.path.isdir(folder)]


def _refuse_own_filters(settings: list[_Setting]) -> None:
    """A repository that has merely been unpacked in the project must not get us to run its commands."""
    for setting in settings:
        if setting.scope in ("local", "worktree") and setting.key.startswith("filter."):
            raise GitError("Its own configuration names a filter.", "Start Pi in it to have it followed.")


def _is_laid_out_as_usual(git: Git, root: str) -> bool:
    git_dir = f"{root}/.git"
    is_own_folder = os.path.isfile(f"{git_dir}/HEAD") and not os.path.islink(git_dir)
    return is_own_folder and not git.exported and not os.path.lexists(f"{git_dir}/commondir")


def _confirms_usual_layout(settings: list[_Setting]) -> bool:
    """Git lists no local settings if it has not accepted the repository."""
    values = {setting.key: setting.value for setting in settings if setting.scope in ("local", "worktree")}
    return values.get("core.bare") == "false" and "core.worktree" not in values


async def read_config(git: Git, root: str, dirs: GitDirs | None) -> Config:
    read_at = time.time_ns()
    listing = run_git(git, root, "config", "--list", "--show-scope", "--show-origin", "-z")
    if dirs or _is_laid_out_as_usual(git, root):
        settings = _parse(await listing)
        usual = GitDirs(f"{root}/.git", f"{root}/.git")
        dirs = dirs or (usual if _confirms_usual_layout(settings) else await _locate(git, root))
    else:
        dirs, listed = await asyncio.gather(_locate(git, root), listing)
        settings = _parse(listed)
    if git.is_wary:
        _refuse_own_filters(settings)
    return Config(git, root, dirs, settings, read_at)
