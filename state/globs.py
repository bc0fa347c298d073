"""Matches a path against many globs at once."""

import os
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from unicodedata import normalize

from .glob_automaton import Automaton
from .glob_index import PatternIndex
from .glob_nodes import Choice, Nodes, joined
from .glob_syntax import parse_glob

_MAX_SPELLINGS = 32
# Most globs differ only in the text at their ends, and share the automaton for what lies between.
_automaton = lru_cache(maxsize=1024)(Automaton)


class _Pattern:
    """One spelling of a glob, for absolute paths: text, wildcards, text."""

    __slots__ = ("_automaton", "_middle", "_prefix", "_suffix", "needle", "number")

    def __init__(self, number: int, prefix: str, rest: Nodes) -> None:
        self.number = number
        self.needle = max((node for node in rest if isinstance(node, str)), key=len, default="")
        self._prefix = prefix
        self._middle, self._suffix = (rest[:-1], rest[-1]) if isinstance(rest[-1], str) else (rest, "")
        self._automaton: Automaton | None = None

    def matches(self, path: str) -> bool:
        start, end = len(self._prefix), len(path) - len(self._suffix)
        if start > end or not path.endswith(self._suffix) or not path.startswith(self._prefix):
            return False
        if self._automaton is None:
            self._automaton = _automaton(self._middle)
        return self._automaton.matches(path[start:end])


class GlobSet:
    def __init__(self, project: str, globs: Sequence[str]) -> None:
        """Relative globs start at `project`. Symbolic links are followed now, not at each match."""
        self._negated: set[int] = set()
        self._exact: dict[str, list[int]] = {}
        patterns: list[tuple[Nodes, _Pattern]] = []
        anchors = _anchors_in(project)
        for number, glob in enumerate(map(parse_glob, globs)):
            if glob.negated:
                self._negated.add(number)
            for nodes in dict.fromkeys([*_spell_out(glob.nodes), (glob.text,)]):
                text, rest = (nodes[0], nodes[1:]) if nodes and isinstance(nodes[0], str) else ("", nodes)
                folder, slash, name = text.rpartition("/")
                for anchor in anchors(folder + slash):
                    if rest:
                        patterns.append(((anchor + name, *rest), _Pattern(number, anchor + name, rest)))
                    elif name:
                        for path in {anchor + name, _real(anchor + name)}:
                            self._exact.setdefault(path, []).append(number)
        self._index = PatternIndex(patterns)

    def matching(self, absolute_path: str) -> list[int]:
        """The positions of the globs that match, in order."""
        path = absolute_path if absolute_path.isascii() else normalize("NFC", absolute_path)
        matched = set(self._exact.get(path, ()))
        for pattern in self._index.candidates(path):
            if pattern.needle in path and pattern.number not in matched and pattern.matches(path):
                matched.add(pattern.number)
        return sorted(matched ^ self._negated)


def _spell_out(nodes: Nodes) -> list[Nodes]:
    """Turns `*.{js,ts}` into `*.js` and `*.ts`, which can be indexed. Choices that would make too many stay."""
    spellings: list[Nodes] = [()]
    for at, node in enumerate(nodes):
        endings: list[Nodes] = [(node,)]
        if isinstance(node, Choice) and node.worth_spelling_out:
            branches = [spelling for branch in node.branches for spelling in _spell_out(branch)]
            # The first is always spelled out: it says which branches are absolute.
            if at == 0 or len(spellings) * len(branches) <= _MAX_SPELLINGS:
                endings = branches
        spellings = [start + ending for start in spellings for ending in endings]
    return [joined(spelling) for spelling in spellings]


def _real(path: str) -> str:
    """Follows a link in the last name only."""
    return normalize("NFC", os.path.realpath(path)) if os.path.islink(path) else path


def _anchors_in(project: str) -> Callable[[str], set[str]]:
    """Gives the absolute spellings, each with a closing slash, of the folder that a glob starts with."""

    @cache
    def follow(folder: str, name: str) -> str:
        return _real(os.path.join(folder, name))

    @cache
    def anchors(folder: str) -> set[str]:
        written = os.path.join(project, os.path.expanduser(folder) if folder.startswith("~/") else folder)
        written, real = os.path.normpath(written), "/"
        for name in filter(None, written.split("/")):
            real = follow(real, name)
        return {normalize("NFC", path).rstrip("/") + "/" for path in (written, real)}

    return anchors
