"""What is ignored where git cannot be asked: what the ignore files say, and what is never anyone's work."""

import asyncio
import contextlib
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ...state.git.runner import Git
from ..git_process import run_git
from ..tasks import paced
from ..watching.folders import lineage, parent_of
from .git.config import default_ignore_file

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec, Pattern

_NEVER_WORK = re.compile(r"node_modules|__pycache__|\.?venv|\.cache|\..*_cache|\.jj|\.hg|\.svn")
_PATIENCE = 0.5
# Git knows these in a pattern's brackets, and pathspec does not.
_CLASSES = {
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:blank:]": " \t",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": " \t",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9A-Fa-f",
}


async def global_ignore_file(git: Git) -> str:
    """Outside a repository, git may answer though it does not in there."""
    asking = asyncio.ensure_future(run_git(git, "/", "config", "--global", "--includes", "--path", "core.excludesFile"))
    await asyncio.wait([asking], timeout=_PATIENCE)
    if asking.cancel() or asking.exception():
        return default_ignore_file(git)
    return os.fsdecode(asking.result()[:-1])


def lines_in(files: Iterable[str]) -> list[str]:
    lines = []
    for file in files:
        with contextlib.suppress(LookoutError):
            lines += os.fsdecode(read_user_file(file) or b"").removeprefix("\ufeff").splitlines()
    return lines


class _Rule(NamedTuple):
    """To pathspec, a pattern also matches all that is below a folder. To git, it speaks of the folder alone."""

    whole: "Pattern"
    last_name: "Pattern"
    # How many folders deep it matches. None for any.
    depth: int | None

    def matches(self, path: str) -> bool:
        if not self.whole.match_file(path):
            return False
        return self.depth in (None, path.rstrip("/").count("/")) and bool(self.last_name.match_file(_last_name(path)))


def _last_name(path: str) -> str:
    """With its slash, if it ends in one."""
    return path[path.rstrip("/ ").rfind("/") + 1 :]


def _rules_of(line: str) -> list[_Rule]:
    """None for a line that is no pattern."""
    line = re.sub(r"/\*\*(/?) *$", r"/**/*\1", line)  # Or it would match the folder itself.
    body = line.removeprefix("!")
    has_depth = "/" in body.rstrip("/ ") and "**" not in body
    depth = body.strip("/ ").count("/") if has_depth else None
    patterns = [one for one in compile_rules([line, f"/{_last_name(body)}"]).patterns if one.include is not None]
    return [_Rule(patterns[0], patterns[1], depth)] if len(patterns) == 2 else []


class FolderRules:
    def __init__(self, root: str, outer_rules: Sequence[str] = (), folds_case: bool = False) -> None:
        self.outer_rules = outer_rules
        self._fold: Callable[[str], str] = str.lower if folds_case else str
        self._root = root
        self._by_folder: dict[str, list[_Rule]] = {}
        self._ignored_folders = {"": False}

    def forget(self) -> None:
        self._by_folder, self._ignored_folders = {}, {"": False}

    def ignores(self, path: str) -> bool:
        return self._is_in_ignored_folder(path) or bool(self._verdict(path))

    def _is_in_ignored_folder(self, path: str) -> bool:
        known, parent = self._ignored_folders, parent_of(path)
        for folder in () if parent in known else sorted(lineage(parent), key=len):
            if folder not in known:
                known[folder] = known[parent_of(folder)] or bool(self._verdict(folder + "/"))
        return known[parent]

    def _verdict(self, path: str) -> bool | None:
        """By the nearest .gitignore that speaks of it. A folder ends in a slash."""
        folder = path.rstrip("/")
        while folder:
            folder = parent_of(folder)
            name = self._fold(path[len(folder) + 1 if folder else 0 :])
            for rule in reversed(self._rules_in(folder)):
                if rule.matches(name):
                    return rule.whole.include
        return None

    async def ignored_folders(self, folders: list[str]) -> set[str]:
        return {folder async for folder in paced(folders) if self.leaves_out(folder) or self._is_git_folder(folder)}

    def leaves_out(self, folder: str) -> bool:
        verdict = self._is_in_ignored_folder(folder) or self._verdict(folder + "/")
        return _NEVER_WORK.fullmatch(os.path.basename(folder)) is not None if verdict is None else verdict

    def _is_git_folder(self, folder: str) -> bool:
        return all(os.access(f"{self._root}/{folder}/{name}", os.F_OK) for name in ("HEAD", "objects", "refs"))

    def _rules_in(self, folder: str) -> list[_Rule]:
        if folder not in self._by_folder:
            lines = [*(() if folder else self.outer_rules), *lines_in([os.path.join(self._root, folder, ".gitignore")])]
            self._by_folder[folder] = [rule for line in lines for rule in _rules_of(self._fold(_without_classes(line)))]
        return self._by_folder[folder]


def _without_classes(line: str) -> str:
    return re.sub(r"\[:\w+:\]", lambda found: _CLASSES.get(found[0], found[0]), line)


def compile_rules(lines: list[str]) -> "GitIgnoreSpec":
    """As in git, a line that is no pattern matches nothing, and the others hold."""
    from pathspec import GitIgnoreSpec

    patterns = []
    for line in lines:
        with contextlib.suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)
