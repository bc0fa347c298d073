"""What is ignored where git cannot be asked: what the ignore files say, and what is never anyone's work."""

import asyncio
import contextlib
import os
import re
from collections.abc import Iterable, Sequence

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ...state.git.ignore_rules import IgnoreRules, lines_of
from ...state.git.runner import Git
from ..git_process import run_git
from ..tasks import paced
from .git.config import default_ignore_file

_NEVER_WORK = re.compile(r"node_modules|__pycache__|\.?venv|\.cache|\..*_cache|\.jj|\.hg|\.svn")
_PATIENCE = 0.5


async def global_ignore_file(git: Git) -> str:
    """Outside a repository, git may answer though it does not in there."""
    asking = asyncio.ensure_future(run_git(git, "/", "config", "--global", "--includes", "--path", "core.excludesFile"))
    await asyncio.wait([asking], timeout=_PATIENCE)
    if asking.cancel() or asking.exception():
        return default_ignore_file(git)
    return os.fsdecode(asking.result()[:-1])


def lines_in(files: Iterable[str]) -> list[str]:
    lines = []
    for file in files:
        with contextlib.suppress(LookoutError):
            lines += lines_of(read_user_file(file) or b"")
    return lines


class FolderRules(IgnoreRules):
    def __init__(self, root: str, outer_rules: Sequence[str] = (), folds_case: bool = False) -> None:
        super().__init__(self._lines_on_disk, folds_case)
        self.outer_rules = outer_rules
        self._root = root

    async def ignored_folders(self, folders: list[str]) -> set[str]:
        return {folder async for folder in paced(folders) if self.leaves_out(folder) or self._is_git_folder(folder)}

    def leaves_out(self, folder: str) -> bool:
        verdict = self.verdict(folder, is_folder=True)
        return _NEVER_WORK.fullmatch(os.path.basename(folder)) is not None if verdict is None else verdict

    def _is_git_folder(self, folder: str) -> bool:
        return all(os.access(f"{self._root}/{folder}/{name}", os.F_OK) for name in ("HEAD", "objects", "refs"))

    def _lines_on_disk(self, folder: str) -> list[str]:
        return [*(() if folder else self.outer_rules), *lines_in([os.path.join(self._root, folder, ".gitignore")])]
