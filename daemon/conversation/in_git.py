"""What git still holds of the files that a turn's tools took away."""

from ...state.store.records import Version, content_id
from ..record.git_objects import ask_git, diff_or_nothing, stashed_files
from ..trees.git.porcelain import Diff
from .news import TreeNews

_MOST_COMMITS_SEARCHED = 20
# Each takes a git. Past these, a file of the merge is taken to differ from its blob by conversion alone.
_MOST_CONVERSIONS = 50


class InGit:
    """The stashes and commits that these tools have made, and that can still be reached."""

    def __init__(self, news: TreeNews) -> None:
        self._news = news
        self._tree = news.tree
        self._blobs: dict[str, list[str]] | None = None
        self._merged: Diff | None = None
        self._conversions_left = _MOST_CONVERSIONS

    async def blobs_of(self, path: str) -> list[str]:
        return (await self._all_blobs()).get(path, [])

    async def holds_files_in(self, folder: str) -> bool:
        prefix = folder.rstrip("/") + "/"
        return any(path.startswith(prefix) for path in await self._all_blobs())

    async def checks_out_as(self, blob: str, path: str, content: str) -> bool:
        data = await ask_git(self._tree, "cat-file", "--filters", f"--path={self._news.from_root(path)}", blob)
        return data is not None and content_id(data) == content

    async def is_merge_result(self, path: str, version: Version) -> bool:
        """Whether git itself wrote this version, when a merge, pick or rebase of the conversation's stopped."""
        merged = self._news.known.merge_result
        if not (merged and version.doubtful):
            return False
        if self._merged is None:
            self._merged = await diff_or_nothing(self._tree, self._news.moves.before.head, merged)
        file = self._merged.get(self._news.from_root(path))
        if not file or file.new_blob == version.content:
            return file is not None
        self._conversions_left -= 1
        return self._conversions_left < 0 or await self.checks_out_as(file.new_blob, path, version.content)

    async def _all_blobs(self) -> dict[str, list[str]]:
        if self._blobs is None:
            self._blobs, moves = {}, self._news.moves
            stashes = [stash for stash in moves.after.stashes if stash not in moves.before.stashes]
            diffs = [await stashed_files(self._tree, stash) for stash in stashes]
            for move in (moves.moves or [])[-_MOST_COMMITS_SEARCHED:]:
                is_commit = move.kind in ("commit", "amend") or move.message.startswith("commit")
                if is_commit and await self._is_reachable(move.new):
                    diffs.append(await diff_or_nothing(self._tree, moves.before.head, move.new))
            for diff in diffs:
                for name, difference in diff.items():
                    if difference.new_blob:
                        self._blobs.setdefault(f"{self._news.root}/{name}", []).append(difference.new_blob)
        return self._blobs

    async def _is_reachable(self, commit: str) -> bool:
        if commit == self._news.moves.after.head:
            return True
        if await ask_git(self._tree, "merge-base", "--is-ancestor", commit, "HEAD") is not None:
            return True
        return bool(await ask_git(self._tree, "for-each-ref", "--count=1", "--contains", commit))
