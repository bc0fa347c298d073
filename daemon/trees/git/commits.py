"""A repository's reflogs, and the differences between its commits."""

from collections.abc import Iterator

from ....state.git import reflog
from ....state.git.runner import Git, GitError
from ...git_process import run_git
from ..contents import object_id
from .config import Config
from .porcelain import Diff, read_tree_diff

# A conversation usually asks for the very diff that the refresh before it needed.
_DIFFS_REMEMBERED = 12
_LARGEST_DIFF_REMEMBERED = 2000


class Commits:
    def __init__(self, git: Git, root: str, config: Config) -> None:
        self._git = git
        self._root = root
        self._config = config
        self._diffs: dict[tuple[str | None, str | None], Diff] = {}

    async def reflog(self, ref: str, *tail: int) -> Iterator[reflog.Entry]:
        dirs = self._config.dirs
        if not self._config.reftable:
            return reflog.read_file(dirs.own if ref == "HEAD" else dirs.common, ref, *tail)
        try:
            return reflog.parse_log(await run_git(self._git, self._root, *reflog.log_arguments(ref)))
        except GitError:  # The ref does not exist.
            return iter(())

    async def diff(self, old: str | None, new: str | None) -> Diff:
        """None is the empty tree."""
        if (old, new) in self._diffs:
            return self._diffs[old, new]
        empty = object_id(self._config.hash_name, b"tree", b"")
        diff = await read_tree_diff(self._git, self._root, old or empty, new or empty)
        if len(diff) <= _LARGEST_DIFF_REMEMBERED:
            self._diffs = dict(list(self._diffs.items())[1 - _DIFFS_REMEMBERED :]) | {(old, new): diff}
        return diff

    def forget_diffs(self) -> None:
        self._diffs = {}
