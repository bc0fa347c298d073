"""What a parsed glob is made of. A plain string stands for itself."""

from collections.abc import Iterable
from typing import TypeAlias

import msgspec

Node: TypeAlias = "str | Chars | Choice | Repeat | Not"
Nodes: TypeAlias = "tuple[Node, ...]"


class Chars(msgspec.Struct, frozen=True):
    """One character of a name: never a slash."""

    ranges: tuple[tuple[str, str], ...]
    negated: bool = False

    def __contains__(self, char: str) -> bool:
        return char != "/" and any(low <= char <= high for low, high in self.ranges) != self.negated


class Choice(msgspec.Struct, frozen=True):
    branches: tuple[Nodes, ...]
    worth_spelling_out: bool = True
    """Whether its branches hold text by which a glob can be looked up."""


class Repeat(msgspec.Struct, frozen=True):
    body: Nodes
    at_least_once: bool = False


class Not(msgspec.Struct, frozen=True):
    """Any text that the body does not match."""

    body: Nodes
    crosses_folders: bool


ONE = Chars((), negated=True)
STAR = Repeat((ONE,))
FOLDERS = Repeat((STAR, "/"))
ANYTHING = Repeat((Choice(((ONE,), ("/",))),))


def optional(*nodes: Node) -> Choice:
    return Choice(((), nodes))


def joined(nodes: Iterable[Node]) -> Nodes:
    """The same nodes, with neighbouring strings as one."""
    result: list[Node] = []
    for node in nodes:
        if isinstance(node, str) and result and isinstance(result[-1], str):
            result[-1] += node
        elif node:
            result.append(node)
    return tuple(result)
