"""Matches a path against many globs at once."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from unicodedata import normalize

from .automaton import Automaton
from .index import PatternIndex
from .nodes import Choice, Nodes, joined
from .syntax import Glob, parse_glob

_MAX_SPELLINGS = 32
_MAX_FIRST_SPELLINGS = 256  # The first choice also says which branches are absolute.
_UNDECODED = re.compile("[\udc80-\udcff]+")
_ABSOLUTE_BRANCH = re.compile(r"(?<![^{,(|])/")
# Most globs differ only in the text at their ends, and share the automaton for what lies between.
_automaton = lru_cache(maxsize=1024)(Automaton)


class _Pattern:
    """One spelling of a glob, for absolute paths: text, wildcards, text."""

    __slots__ = ("_automaton", "_excluded", "_middle", "_prefix", "_suffix", "needle", "number")

    def __init__(self, number: int, prefix: str, rest: Nodes, excluded: tuple[str, ...]) -> None:
        self.number = number
        self.needle = max((node for node in rest if isinstance(node, str)), key=len, default="")
        self._prefix = prefix
        self._middle, self._suffix = (rest[:-1], rest[-1]) if isinstance(rest[-1], str) else (rest, "")
        self._excluded = excluded
        self._automaton: Automaton | None = None

    def matches(self, path: str) -> bool:
        start, end = len(self._prefix), len(path) - len(self._suffix)
        if start > end or not path.endswith(self._suffix) or not path.startswith(self._prefix):
            return False
        if self._excluded and path.startswith(self._excluded):
            return False
        if self._automaton is None:
            self._automaton = _automaton(self._middle)
        return self._automaton.matches(path[start:end])


class GlobSet:
    def __init__(self, project: str, globs: Sequence[str]) -> None:
        """Relative globs start at `project`. Symbolic links are followed now, not at each match."""
        parsed = [parse_glob(glob) for glob in globs]
        self._negated = {number for number, glob in enumerate(parsed) if glob.negated}
        self._exact: dict[str, list[int]] = {}
        patterns: list[tuple[Nodes, _Pattern]] = []
        anchors = _anchors_in(project)
        for number, glob in enumerate(parsed):
            for folder, name, rest in _spellings(glob):
                # `../**` is how a rule says "outside the project".
                excluded = anchors("") if set(folder.split("/")) == {"..", ""} else ()
                for start in (anchor + name for anchor in anchors(folder)):
                    if rest:
                        patterns.append(((start, *rest), _Pattern(number, start, rest, excluded)))
                    elif name:
                        for path in {start, _real(start)}:
                            self._exact.setdefault(path, []).append(number)
        self._index = PatternIndex(patterns)

    def matching(self, absolute_path: str) -> list[int]:
        """The positions of the globs that match, in order."""
        path = absolute_path if absolute_path.isascii() else _comparable(absolute_path)
        matched = set(self._exact.get(path, ()))
        for pattern in self._index.candidates(path):
            if pattern.needle in path and pattern.number not in matched and pattern.matches(path):
                matched.add(pattern.number)
        return sorted(matched ^ self._negated)


def _spellings(glob: Glob) -> Iterator[tuple[str, str, Nodes]]:
    """Each way to read a glob: the folder that it starts with, the text after that, and the rest."""
    for nodes in dict.fromkeys([*_spell_out(glob.nodes), (glob.text,)]):
        text, rest = (nodes[0], nodes[1:]) if nodes and isinstance(nodes[0], str) else ("", nodes)
        folder, slash, name = text.rpartition("/")
        # An empty branch, as in `{src,}/*`, does not make a glob absolute.
        if not text.startswith("/") or _ABSOLUTE_BRANCH.search(glob.text):
            yield folder + slash, name, rest


def _spell_out(nodes: Nodes) -> list[Nodes]:
    """Turns `*.{js,ts}` into `*.js` and `*.ts`, which can be indexed. Choices that would make too many stay."""
    spellings: list[Nodes] = [()]
    for at, node in enumerate(nodes):
        endings: list[Nodes] = [(node,)]
        if isinstance(node, Choice) and node.worth_spelling_out:
            branches = [spelling for branch in node.branches for spelling in _spell_out(branch)]
            if len(spellings) * len(branches) <= (_MAX_SPELLINGS if at else _MAX_FIRST_SPELLINGS):
                endings = branches
        spellings = [start + ending for start in spellings for ending in endings]
    return [joined(spelling) for spelling in spellings]


def _comparable(path: str) -> str:
    """The same however its accents are composed, and in a locale that left its UTF-8 bytes undecoded."""
    decoded = _UNDECODED.sub(lambda run: os.fsencode(run[0]).decode(errors="surrogateescape"), path)
    return normalize("NFC", decoded)


def _real(path: str) -> str:
    """Follows a link in the last name only."""
    return _comparable(os.path.realpath(path)) if os.path.islink(path) else path


def _anchors_in(project: str) -> Callable[[str], tuple[str, ...]]:
    """Gives the absolute spellings, each with a closing slash, of the folder that a glob starts with."""

    @cache
    def follow(folder: str, name: str) -> str:
        return _real(os.path.join(folder, name))

    @cache
    def anchors(folder: str) -> tuple[str, ...]:
        written = os.path.join(project, os.path.expanduser(folder) if folder.startswith("~/") else folder)
        written, real = os.path.normpath(written), "/"
        for name in filter(None, written.split("/")):
            real = follow(real, name)
        return tuple({_comparable(path).rstrip("/") + "/" for path in (written, real)})

    return anchors
