"""Reminder rules: reading the rules file, and finding the rules that a path matches."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Literal

import msgspec

from ..base.errors import LookoutError
from ..base.json_file import JsonFile, read_json_file
from ..base.keys import unknown_keys
from .globs.glob_set import GlobSet
from .globs.syntax import parse_glob
from .location import RulesLocation, locate_rules
from .shell.pasted import as_typed
from .shell.runs import names_a_command

__all__ = ["Rule", "RuleSet", "RulesLocation", "decode_rules", "load_rules", "locate_rules"]

MAX_RULES = 5000
MAX_ALTERNATIVES = 20
MAX_LENGTHS = {"reminder": 20_000, "until": 1000}
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Rule(msgspec.Struct, frozen=True, dict=True):
    glob: str
    reminder: str
    on: Literal["own", "any"] = "own"
    until: tuple[str, ...] = ()
    """Alternatives: any one of them closes the reminder."""

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(f"{self.glob}\0{self.reminder}".encode()).hexdigest()[:12]


class RuleSet:
    def __init__(
        self,
        project: str,
        rules: Iterable[Rule] = (),
        problems: Iterable[str] = (),
        hints: Iterable[str] = (),
        unreadable: bool = False,
    ) -> None:
        self.project = project
        self.rules = list(dict.fromkeys(rules))
        self.problems = list(problems)
        self.hints = list(hints)
        """Likely mistakes in rules that are in force all the same."""
        self.unreadable = unreadable
        """The whole file is broken, so the last good set should stay in force."""
        self._globs = GlobSet(project, [rule.glob for rule in self.rules])

    def matching(self, absolute_path: str) -> list[Rule]:
        """The rules for a real path, in the order of the file."""
        numbers = self._globs.matching(absolute_path)
        return [self.rules[number] for number in numbers] if numbers else []


def load_rules(location: RulesLocation) -> RuleSet:
    """Never raises. The location's own problems are not repeated in the result."""
    try:
        if file := read_json_file(location.file):
            return _read_rules(location.project, file)
    except LookoutError as error:
        return RuleSet(location.project, problems=[str(error)], unreadable=True)
    missing = f"{location.required_by}: the rules file {location.file} does not exist."
    return RuleSet(location.project, problems=[missing] if location.required_by else [])


def decode_rules(stored: bytes) -> list[Rule]:
    """Rules that were stored as JSON. They are read as a rules file is, so every form of `until` loads."""
    return [_read_rule(item) for item in msgspec.json.decode(stored, type=list)]


def _read_rules(project: str, file: JsonFile) -> RuleSet:
    items = file.value()
    if not isinstance(items, list):
        raise LookoutError(f'{file.place(0)}: the file must hold an array: [{{"glob": "...", "reminder": "..."}}].')
    if len(items) > MAX_RULES:
        raise LookoutError(f"{file.place(0)}: {len(items)} rules are more than the limit of {MAX_RULES}.")
    rules: dict[str, Rule] = {}
    problems, hints = [], []
    for number, (item, place) in enumerate(zip(items, file.item_places(), strict=True), 1):
        hints += (f"{place}: rule {number}: {hint}" for hint in _hints(item))
        try:
            rule = _read_rule(item)
            if rules.setdefault(rule.id, rule) != rule:
                raise LookoutError('an earlier rule has the same glob and reminder, with another "on" or "until"')
        except LookoutError as error:
            problems.append(f"{place}: rule {number} is skipped: {error}.")
    return RuleSet(project, rules.values(), problems, hints)


def _read_rule(item: Any) -> Rule:
    if not isinstance(item, dict):
        raise LookoutError('a rule must be an object with "glob" and "reminder"')
    fields = {key: _read_text(key, item[key]) for key in ("glob", "reminder", "on") if item.get(key) is not None}
    if fields.get("on", "own") not in ("own", "any"):
        raise LookoutError('"on" must be "own" or "any"')
    for key in ("glob", "reminder"):
        if key not in fields:
            raise LookoutError(f'"{key}" is missing')
    rule = msgspec.convert(fields | {"until": _read_until(item.get("until"))}, Rule)
    parse_glob(rule.glob)
    return rule


def _read_until(value: Any) -> tuple[str, ...]:
    given = [] if value is None else value if isinstance(value, list) else [value]
    if len(given) > MAX_ALTERNATIVES:
        raise LookoutError(f'"until" has more than the limit of {MAX_ALTERNATIVES} alternatives')
    commands = [as_typed(_read_text("until", one)) if isinstance(one, str) else "" for one in given]
    if not all(map(names_a_command, commands)):
        raise LookoutError('"until" must be a command, such as "npm test", or a list of commands')
    return tuple(dict.fromkeys(commands))


def _read_text(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise LookoutError(f'"{key}" must be a string that is not empty')
    if key in MAX_LENGTHS and len(value) > MAX_LENGTHS[key]:
        raise LookoutError(f'"{key}" is longer than the limit of {MAX_LENGTHS[key]} characters')
    if _LONE_SURROGATE.search(value):
        raise LookoutError(f'"{key}" holds half of a \\u surrogate pair')
    return value.strip()


def _hints(item: Any) -> Iterator[str]:
    if not isinstance(item, dict):
        return
    for key in unknown_keys(item, Rule.__struct_fields__):
        if key.meant:
            yield f'"{key.name}" is ignored. Did you mean "{key.meant}"?'
    if isinstance(glob := item.get("glob"), str) and glob.endswith("/"):
        yield f'a glob that ends with / names no file. For all that is in a folder, write "{glob}**".'
