"""Finds, among many patterns, the few that a path could match. Each is filed under one piece of its plain text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from .nodes import FOLDERS, ONE, STAR, Nodes

Item = TypeVar("Item")
_Trie = dict[str, Any]  # By character; the items whose key ends here are under "".
_KEY_LENGTH = 24
_REMEMBERED_FOLDERS = 20_000


class PatternIndex(Generic[Item]):
    def __init__(self, patterns: Sequence[tuple[Nodes, Item]]) -> None:
        """Each pattern starts with the text of an absolute folder."""
        self._endings: _Trie = {}  # Backwards: how the path, or one of its folders with its slash, ends.
        self._name_starts: _Trie = {}
        self._by_folder: dict[str, list[Item]] = {}
        offers = [list(_keys(nodes)) for nodes, _ in patterns]
        demand = Counter(key for keys in offers for key in keys)
        for keys, (_, item) in zip(offers, patterns, strict=True):
            is_ending, text = min(reversed(keys), key=demand.__getitem__)
            trie = self._endings if is_ending else self._name_starts
            for char in reversed(text) if is_ending else text:
                trie = trie.setdefault(char, {})
            trie.setdefault("", []).append(item)

    def candidates(self, path: str) -> list[Item]:
        cut = path.rfind("/") + 1
        found = self._by_folder.get(path[:cut])
        if found is None:
            found = self._learn_folder(path[:cut])
        return _collect(self._name_starts, path[cut:], _collect(self._endings, reversed(path), found))

    def _learn_folder(self, folder: str) -> list[Item]:
        if len(self._by_folder) > _REMEMBERED_FOLDERS:
            self._by_folder.clear()
        unknown = []
        while folder and folder not in self._by_folder:
            unknown.append(folder)
            folder = folder[: folder.rfind("/", 0, -1) + 1]
        found = self._by_folder.get(folder, [])
        for folder in reversed(unknown):
            if more := _collect(self._endings, reversed(folder), []):
                found = list(dict.fromkeys(found + more))
            self._by_folder[folder] = found
        return found


def _collect(trie: Any, chars: Iterable[str], found: list[Item]) -> list[Item]:
    """`found`, which is not changed, and the items of every key that `chars` starts with."""
    for char in chars:
        if char not in trie:
            break
        trie = trie[char]
        if "" in trie:
            found = found + trie[""]
    return found


def _keys(nodes: Nodes) -> Iterator[tuple[bool, str]]:
    """Text that every matching path holds: an ending (True) or the start of its name (False)."""
    for at, node in enumerate(nodes):
        if not isinstance(node, str):
            continue
        folder, slash, name = node.rpartition("/")
        rest = nodes[at + 1 :]
        if not rest:
            yield True, node[-_KEY_LENGTH:]
        elif name and (slash or nodes[at - 1] == FOLDERS) and _stays_in_name(rest):
            yield False, name[:_KEY_LENGTH]
        if slash and (folder or at == 0):
            yield True, (folder + slash)[-_KEY_LENGTH:]


def _stays_in_name(nodes: Nodes) -> bool:
    return all("/" not in node if isinstance(node, str) else node in (STAR, ONE) for node in nodes)
