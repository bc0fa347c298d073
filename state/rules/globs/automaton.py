"""Matches parsed globs without backtracking, so that no glob takes more than one pass over a path.

A glob becomes a graph of steps. A state is the set of steps that the text so far can have reached. States and the
moves between them are remembered as they are met, after which a character costs one dictionary look-up.
"""

from typing import TypeAlias

from .nodes import Chars, Choice, Node, Nodes, Not, Repeat

# How many moves and places an automaton remembers before it starts afresh.
_MEMORY = 20_000


class _Step:
    """Takes a character that `takes` holds, or none if that is None, and goes on to each of `then`."""

    __slots__ = ("takes", "then")

    def __init__(self, takes: str | Chars | None, *then: "_Step") -> None:
        self.takes = takes
        self.then = list(then)


class _NotStep(_Step):
    """Runs the automaton of what is excluded alongside, and may go on wherever that does not match."""

    __slots__ = ("crosses_folders", "excluded")

    def __init__(self, node: Not, then: _Step) -> None:
        super().__init__(None, then)
        self.excluded = Automaton(node.body)
        self.crosses_folders = node.crosses_folders


_Place: TypeAlias = "_Step | tuple[_NotStep, _State]"
_END = _Step("")


class _State(dict[str, "_State"]):
    __slots__ = ("automaton", "matches", "places")
    __hash__ = object.__hash__  # pyright: ignore[reportAssignmentType]
    __eq__ = object.__eq__

    def __init__(self, automaton: "Automaton", places: frozenset[_Place]) -> None:
        self.automaton = automaton
        self.places = places
        self.matches = _END in places

    def __missing__(self, char: str) -> "_State":
        reached: list[_Place] = []
        for place in self.places:
            if not isinstance(place, tuple):
                if place.takes and char in place.takes:
                    reached += place.then
            elif char != "/" or place[0].crosses_folders:
                reached.append((place[0], place[1][char]))
        state = self[char] = self.automaton.state_at(reached)
        return state


class Automaton:
    def __init__(self, nodes: Nodes) -> None:
        self._states: dict[frozenset[_Place], _State] = {}
        self._remembered = 0
        self.start = self.state_at([_chain(nodes, _END)])

    def matches(self, text: str) -> bool:
        state = self.start
        for char in text:
            state = state[char]
        return state.matches

    def state_at(self, reached: list[_Place]) -> _State:
        if self._remembered > _MEMORY:
            for state in self._states.values():
                state.clear()
            self._states = {self.start.places: self.start}
            self._remembered = 0
        places = _spread(reached)
        self._remembered += 1
        if places not in self._states:
            self._states[places] = _State(self, places)
            self._remembered += len(places)
        return self._states[places]


def _spread(pending: list[_Place]) -> frozenset[_Place]:
    """Follows every way on that takes no character."""
    seen: set[_Place] = set()
    while pending:
        place = pending.pop()
        if place in seen:
            continue
        seen.add(place)
        if isinstance(place, tuple):
            if not place[1].matches:
                pending += place[0].then
        elif isinstance(place, _NotStep):
            pending.append((place, place.excluded.start))
        elif place.takes is None:
            pending += place.then
    return frozenset(place for place in seen if isinstance(place, tuple) or place.takes is not None)


def _chain(nodes: Nodes, then: _Step) -> _Step:
    for node in reversed(nodes):
        then = _step(node, then)
    return then


def _step(node: Node, then: _Step) -> _Step:
    match node:
        case str():
            for char in reversed(node):
                then = _Step(char, then)
            return then
        case Chars():
            return _Step(node, then)
        case Choice():
            return _Step(None, *(_chain(branch, then) for branch in node.branches))
        case Repeat():
            again = _Step(None, then)
            body = _chain(node.body, again)
            again.then.append(body)
            return body if node.at_least_once else again
        case Not():
            return _NotStep(node, then)
