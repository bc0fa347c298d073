"""Which reminder rules the uncommitted files match, kept up to date as changes arrive."""

from itertools import islice
from typing import Any

from ..state.rules.rules_file import RuleSet
from .tasks import paced
from .trees.dirty_files import LogPosition
from .trees.tree import Tree

_MOST_LISTED = 100
_FILES_LISTED = 3
_LONGEST_TEXT = 200


class Triggers:
    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self._by_id = {rule.id: rule for rule in rules.rules}
        self._followed: dict[Tree, LogPosition] = {}
        self._files: dict[str, dict[str, None]] = {}
        self.listed: list[dict[str, Any]] = []

    async def update(self, trees: list[Tree]) -> None:
        if not self._by_id:
            return
        # With no commit to compare with, no file of a plain folder is a change.
        trees = [tree for tree in trees if tree.snapshot and tree.snapshot.summary]
        changed = {tree: tree.dirty.changed_since(self._followed.get(tree)) for tree in trees}
        touched = None in changed.values() or len(changed) != len(self._followed)
        if touched:
            self._files, changed = {}, {tree: set(tree.dirty.files) for tree in trees}
        self._followed = {tree: tree.dirty.position for tree in trees}
        for tree, paths in changed.items():
            if paths:
                async for path in paced(paths, 50):
                    touched |= self._note(f"{tree.root}/{path}", path in tree.dirty.files)
        if touched:
            self.listed = [self._describe(*item) for item in islice(self._files.items(), _MOST_LISTED)]

    def _note(self, path: str, dirty: bool) -> bool:
        touched = False
        for rule in self.rules.matching(path):
            files = self._files.setdefault(rule.id, {})
            touched |= dirty != (path in files)
            if dirty:
                files[path] = None
            else:
                files.pop(path, None)
            if not files:
                del self._files[rule.id]
        return touched

    def _describe(self, rule_id: str, files: dict[str, None]) -> dict[str, Any]:
        rule = self._by_id[rule_id]
        return {
            "glob": rule.glob[:_LONGEST_TEXT],
            "reminder": rule.reminder[:_LONGEST_TEXT],
            "files": list(islice(files, _FILES_LISTED)),
            "count": len(files),
        }
