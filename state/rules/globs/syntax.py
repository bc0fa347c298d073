"""Parses picomatch's globs (with `dot: true`). docs/reminders.md lists where we read them differently."""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from ...base.errors import LookoutError
from .nodes import ANYTHING, FOLDERS, ONE, STAR, Choice, Node, Nodes, Not, Repeat, joined, optional
from .ranges import BRACKET, RANGE, brace_range, bracket

MAX_GLOB_LENGTH = 4096
# These three bound the work for each character of a path.
MAX_WILDCARDS = 100
MAX_DEPTH = 10
MAX_NEGATION_DEPTH = 2

_TOO_MANY = f"the glob has more than {MAX_WILDCARDS} wildcards and groups (more is counted inside !()); split it up"
_TOKEN = re.compile(
    rf"""[^\\"\[{{}}()|,*?+@!/]+ | \\. | "[^"]*" | {BRACKET} | {RANGE}
    | [?*+@!]\((?!\?:) | \(\?: | \*+?(?=\*\() | \*+ | .""",
    re.VERBOSE | re.DOTALL,
)
_NEGATION = re.compile(r"(?:!(?!\())*")
_REPEATED_GLOBSTAR = re.compile(r"(?<![^/])\*\*(?:/\*\*)+(?![^/])")
_ANY_DEPTH_SUFFIX = re.compile(r"^\*\*(?=(?:\.\w+)+$)")
_WINDOWS_SEPARATOR = re.compile(r"(?<=[^\\])\\(?=[\w.*]|\{[^\\]*,)")
_OPENERS = {"{": "}"} | dict.fromkeys(["(", "(?:", "?(", "*(", "+(", "@(", "!("], ")")


class Glob(NamedTuple):
    negated: bool
    nodes: Nodes
    text: str
    """Without the negation. A path that is equal to it matches."""


@lru_cache(maxsize=8192)
def parse_glob(glob: str) -> Glob:
    """Raises LookoutError for a glob past our limits."""
    if len(glob) > MAX_GLOB_LENGTH:
        raise LookoutError(f"the glob is longer than the limit of {MAX_GLOB_LENGTH} characters")
    if "\0" in glob:
        raise LookoutError("the glob holds a NUL character, which no path does")
    if glob.count("[") > 2 * MAX_WILDCARDS:  # Each looks for its ] up to the end of the glob.
        raise LookoutError(_TOO_MANY)
    glob = normalize("NFC", glob).removeprefix("./")
    unsigned = _NEGATION.sub("", glob, count=1)
    text = unsigned.removeprefix("./")
    nodes = _Parser(text).parse()
    if "/" not in text and _WINDOWS_SEPARATOR.search(text):
        nodes = (Choice((nodes, _Parser(_WINDOWS_SEPARATOR.sub("/", text)).parse())),)
    return Glob((len(glob) - len(unsigned)) % 2 == 1, nodes, text)


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = _TOKEN.findall(_ANY_DEPTH_SUFFIX.sub("**/*", _REPEATED_GLOBSTAR.sub("**", text)))
        self._closer_of = _pair_up(self._tokens)
        self._open_groups: list[str] = []
        self._wildcards = 0

    def parse(self) -> Nodes:
        branches = self._branches(0, len(self._tokens), ("|",))
        return branches[0] if len(branches) == 1 else (Choice(branches),)

    def _split(self, start: int, end: int, separators: tuple[str, ...]) -> list[tuple[int, int]]:
        spans, at = [], start
        while at < end:
            if self._tokens[at] in separators:
                spans.append((start, at))
                start = at + 1
            at = self._closer_of.get(at, at) + 1
        return [*spans, (start, end)]

    def _branches(self, start: int, end: int, separators: tuple[str, ...]) -> tuple[Nodes, ...]:
        return tuple(self._sequence(*span) for span in self._split(start, end, separators))

    def _sequence(self, at: int, end: int) -> Nodes:
        nodes: list[Node] = []
        while at < end:
            token = self._tokens[at]
            following = self._tokens[at + 1] if at + 1 < end else ""
            starts_name = not nodes or nodes[-1] in ("/", FOLDERS)
            if at in self._closer_of:
                nodes += self._group(at)
                at = self._closer_of[at]
            elif token == "." and following == "/" and starts_name and nodes:
                at += 1
            elif token == "**" and starts_name and following in ("", "/", "{", "@("):
                self._count_wildcard()
                _add_globstar(nodes, following)
                at += following == "/"
            else:
                self._add_token(nodes, token, self._tokens[at - 1] if nodes else "")
            at += 1
        return joined(nodes)

    def _add_token(self, nodes: list[Node], token: str, previous: str) -> None:
        after_group = bool(nodes) and isinstance(nodes[-1], Choice)
        if token == "+" and after_group:
            # picomatch lets these two operators of regular expressions through.
            nodes[-1:] = Repeat((nodes[-1],), at_least_once=True), optional("+")
        elif token == "?" and after_group and previous == ")":
            nodes[-1] = optional(nodes[-1])
        elif not token.strip("*") and nodes and isinstance(nodes[-1], Not):
            # `!(_)*` means "does not start with _". Read strictly, it would match every name.
            nodes[-1] = Not((*nodes[-1].body, STAR), nodes[-1].crosses_folders)
        elif token[0] in "*?" or (len(token) > 1 and token[0] in "[{"):
            self._count_wildcard()
            nodes += _wildcard(token)
        elif len(token) > 1 and token[0] in '\\"':
            nodes.append(token[1] if token[0] == "\\" else token[1:-1])
        else:
            nodes.append(token)

    def _count_wildcard(self) -> None:
        # What is excluded is tried from many places at once.
        self._spend(3 ** self._open_groups.count("!("))

    def _spend(self, wildcards: int) -> None:
        self._wildcards += wildcards
        if self._wildcards > MAX_WILDCARDS:
            raise LookoutError(_TOO_MANY)

    def _group(self, at: int) -> Nodes:
        opener, end = self._tokens[at], self._closer_of[at]
        text = "".join(self._tokens[at : end + 1])
        if text.startswith(("(?!", "(?=", "(?<")):
            raise LookoutError(f"{text[:3]} belongs to regular expressions; in a glob, !(a|b) means neither a nor b")
        self._count_wildcard()
        self._open_groups.append(opener)
        if len(self._open_groups) > MAX_DEPTH or self._open_groups.count("!(") > MAX_NEGATION_DEPTH:
            raise LookoutError(f"the glob nests groups more than {MAX_DEPTH} deep, or !() {MAX_NEGATION_DEPTH} deep")
        branches = self._branches(at + 1, end, (",", "|") if opener == "{" else ("|",))
        if "!(" in self._open_groups:
            self._spend(len(branches) - 1)
        self._open_groups.pop()
        match opener:
            case "{" if len(branches) == 1:
                return ("{", *branches[0], "}")
            case "(":
                return (Choice((*branches, (text,))),)
            case "?(":
                return (Choice(((), *branches)),)
            case "*(" | "+(":
                return (Repeat((Choice(branches),), at_least_once=opener == "+("),)
            case "!(":
                return (Not((Choice(branches),), crosses_folders="/" in text),)
        return (Choice(branches),)


def _pair_up(tokens: list[str]) -> dict[int, int]:
    """The closing token of each opening one. The others are plain text."""
    closer_of: dict[int, int] = {}
    waiting: dict[str, list[int]] = {"}": [], ")": []}
    for at, token in enumerate(tokens):
        if token in _OPENERS:
            waiting[_OPENERS[token]].append(at)
        elif waiting.get(token):
            opener = waiting[token].pop()
            closer_of[opener] = at
            for unclosed in waiting.values():
                while unclosed and unclosed[-1] > opener:
                    unclosed.pop()
    return closer_of


def _add_globstar(nodes: list[Node], following: str) -> None:
    if following == "/":
        nodes.append(FOLDERS)
    elif not following and len(nodes) > 1 and nodes[-1] == "/" and nodes[-2] != STAR:
        nodes[-1] = optional("/", ANYTHING)  # `dir/**` matches `dir`.
    else:
        nodes.append(ANYTHING)


def _wildcard(token: str) -> Nodes:
    if token[0] == "[":
        return (bracket(token),)
    if token[0] == "{":
        return (brace_range(token),)
    wildcard = STAR if token[0] == "*" else ONE
    return (wildcard, "(") if token.endswith("(") else (wildcard,)  # A group that is never closed is text.
