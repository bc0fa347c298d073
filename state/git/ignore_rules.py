"""What the lines of ignore files mean to git, for when git cannot be asked."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..base.paths import parent_of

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
# To pathspec, a pattern also matches all that is below a folder. With this after pattern and path, it cannot.
_END = "/\0"


def lines_of(data: bytes) -> list[str]:
    return os.fsdecode(data).removeprefix("\ufeff").splitlines()


class Rule(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    only_folders: bool

    def matches(self, path: str, is_folder: bool = False) -> bool:
        return (is_folder or not self.only_folders) and self.regex.search(path + _END) is not None


def rule_of(line: str) -> Rule | None:
    """As in git, a line that is no pattern matches nothing."""
    from pathspec import GitIgnoreSpec

    line = re.sub(r"(?<!\\) +$", "", line)
    line = re.sub(r"\[:\w+:\]", lambda found: _CLASSES.get(found[0], found[0]), line)
    body = line.removeprefix("!").removesuffix("/")
    if not body or line.startswith("#"):
        return None
    rooted = "/" + body.removeprefix("/") if "/" in body else f"/**/{body}"
    rooted += "/*" if rooted.endswith("/**") else ""  # Or it would match the folder itself.
    with contextlib.suppress(ValueError, re.error):
        for pattern in GitIgnoreSpec.from_lines([rooted + _END]).patterns:
            if regex := getattr(pattern, "regex", None):
                return Rule(re.compile(regex.pattern, re.DOTALL), not line.startswith("!"), line.endswith("/"))
    return None


class IgnoreRules:
    """Paths are relative to the top folder, which is "". `lines_for` gives the lines that hold in a folder."""

    def __init__(self, lines_for: Callable[[str], Iterable[str]], folds_case: bool = False) -> None:
        self._lines_for = lines_for
        self._fold: Callable[[str], str] = str.lower if folds_case else str
        self._by_folder: dict[str, list[Rule]] = {}
        self._ignored_folders = {"": False}

    def forget(self) -> None:
        self._by_folder, self._ignored_folders = {}, {"": False}

    def ignores(self, file: str) -> bool:
        return bool(self.verdict(file, is_folder=False))

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """None if no rule speaks of it."""
        return self._is_ignored_folder(parent_of(path)) or self._by_nearest_rule(path, is_folder)

    def _is_ignored_folder(self, folder: str) -> bool:
        known, unknown = self._ignored_folders, [folder]
        while unknown[-1] not in known:
            unknown.append(parent_of(unknown[-1]))
        for path in reversed(unknown[:-1]):
            known[path] = known[parent_of(path)] or bool(self._by_nearest_rule(path, is_folder=True))
        return known[folder]

    def _by_nearest_rule(self, path: str, is_folder: bool) -> bool | None:
        folder = path
        while folder:
            folder = parent_of(folder)
            name = self._fold(path[len(folder) + 1 if folder else 0 :])
            for rule in reversed(self._rules_in(folder)):
                if rule.matches(name, is_folder):
                    return rule.ignores
        return None

    def _rules_in(self, folder: str) -> list[Rule]:
        if folder not in self._by_folder:
            rules = (rule_of(self._fold(line)) for line in self._lines_for(folder))
            self._by_folder[folder] = [rule for rule in rules if rule]
        return self._by_folder[folder]
