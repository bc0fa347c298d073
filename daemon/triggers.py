"""Which reminder rules the uncommitted files match, kept up to date as changes arrive."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..state.rules.rules_file import RuleSet
from .tasks import paced
from .trees.dirty_files import LogPosition
from .trees.tree import Tree

_MOST_LISTED = 100
_MOST_WITHOUT_PAUSE = 50
_FILES_LISTED = 3
_LONGEST_TEXT = 200


class Triggers:
    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self._by_id = {rule.id: rule for rule in rules.rules}
        self._followed: dict[Tree, LogPosition] = {}
        self._files: dict[str, dict[str, None]] = {}

    def is_far_behind(self, trees: list[Tree]) -> bool:
        """Whether `listed` would hold up other clients, unless `catch_up` comes first."""
        if not self._by_id:
            return False
        backlog = 0
        for tree in trees:
            changed = tree.dirty.changed_since(self._followed.get(tree)) if len(trees) == len(self._followed) else None
            if changed is None:
                return sum(len(tree.dirty.files) for tree in trees) > _MOST_WITHOUT_PAUSE
            backlog += len(changed)
        return backlog > _MOST_WITHOUT_PAUSE

    async def catch_up(self, trees: list[Tree]) -> None:
        async for _ in paced(self._follow(trees), _MOST_WITHOUT_PAUSE):
            pass

    def listed(self, trees: list[Tree]) -> list[dict[str, Any]]:
        if self._by_id:
            for _ in self._follow(trees):
                pass
        return [self._describe(*item) for item in islice(self._files.items(), _MOST_LISTED)]

    def _follow(self, trees: list[Tree]) -> Iterator[None]:
        """Yields after each path."""
        changed = {tree: tree.dirty.changed_since(self._followed.get(tree)) for tree in trees}
        if None in changed.values() or len(changed) != len(self._followed):
            self._files, self._followed, changed = {}, {}, {tree: set(tree.dirty.files) for tree in trees}
        positions = {tree: tree.dirty.position for tree in trees}
        for tree, paths in changed.items():
            # With no commit to compare with, no file of a plain folder is a change.
            if paths and tree.snapshot and tree.snapshot.summary:
                for path in paths:
                    yield self._note(f"{tree.root}/{path}", path in tree.dirty.files)
        self._followed = positions

    def _note(self, path: str, dirty: bool) -> None:
        for rule in self.rules.matching(path):
            files = self._files.setdefault(rule.id, {})
            if dirty:
                files[path] = None
            else:
                files.pop(path, None)
            if not files:
                del self._files[rule.id]

    def _describe(self, rule_id: str, files: dict[str, None]) -> dict[str, Any]:
        rule = self._by_id[rule_id]
        return {
            "glob": rule.glob[:_LONGEST_TEXT],
            "reminder": rule.reminder[:_LONGEST_TEXT],
            "files": list(islice(files, _FILES_LISTED)),
            "count": len(files),
        }
