"""What is ignored in a folder without git: what its .gitignore files say, and what is never anyone's work."""

import contextlib
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ..tasks import paced
from ..watching.folders import parent_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NEVER_WORK = ["node_modules/", "__pycache__/", ".venv/", "venv/", ".cache/", ".*_cache/", ".jj/", ".hg/", ".svn/"]


class FolderRules:
    def __init__(self, root: str, outer_rules: Sequence[str] = ()) -> None:
        self._outer_rules = [*_NEVER_WORK, *outer_rules]
        self._root = root
        self._by_folder: dict[str, GitIgnoreSpec] = {}

    def forget(self) -> None:
        self._by_folder.clear()

    def ignores(self, path: str) -> bool:
        """By the nearest .gitignore that speaks of it. A folder ends in a slash."""
        folder = path.rstrip("/")
        while folder:
            folder = parent_of(folder)
            if spec := self._rules_in(folder):
                verdict = spec.check_file(path[len(folder) + 1 if folder else 0 :]).include
                if verdict is not None:
                    return verdict
        return False

    async def ignored_folders(self, folders: list[str]) -> set[str]:
        return {folder async for folder in paced(folders) if self.ignores(folder + "/") or self._is_git_folder(folder)}

    def _is_git_folder(self, folder: str) -> bool:
        return all(os.access(f"{self._root}/{folder}/{name}", os.F_OK) for name in ("HEAD", "objects", "refs"))

    def _rules_in(self, folder: str) -> "GitIgnoreSpec":
        if folder not in self._by_folder:
            text = ""
            with contextlib.suppress(LookoutError):
                text = os.fsdecode(read_user_file(os.path.join(self._root, folder, ".gitignore")) or b"")
            self._by_folder[folder] = _compile(
                ([] if folder else self._outer_rules) + text.removeprefix("\ufeff").splitlines()
            )
        return self._by_folder[folder]


def _compile(lines: list[str]) -> "GitIgnoreSpec":
    """As in git, a line that is no pattern matches nothing, and the others hold."""
    from pathspec import GitIgnoreSpec

    patterns = []
    for line in lines:
        with contextlib.suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)
