"""What git still holds of the files that a turn's tools took away."""

from ...state.store.records import Version, content_id
from ..record.git_objects import BlobReader, ask_git, diff_or_nothing, stashed_files
from ..trees.git.porcelain import Diff
from .contents import LARGEST_COMPARED, Contents
from .news import TreeNews

_MOST_COMMITS_SEARCHED = 20
_MOST_STASHES_SEARCHED = 5
# Each takes a git. Past these, a file of the merge is taken to differ from its blob by conversion alone.
_MOST_CONVERSIONS = 50


class InGit:
    """Unless a method says otherwise: the stashes and commits that these tools have made, and that can be reached."""

    def __init__(self, news: TreeNews, contents: Contents) -> None:
        self._news = news
        self._contents = contents
        self._reader = BlobReader(news.tree)
        self._tree = news.tree
        self._blobs: dict[str, list[str]] | None = None
        self._held: set[str] = set()
        self._added: list[str] = []
        self._texts: dict[str, bytes] = {}
        self._since_stash: dict[str, list[Diff]] = {}
        self._in_stashes: set[str] | None = None
        self._merged: Diff | None = None
        self._conversions_left = _MOST_CONVERSIONS

    def close(self) -> None:
        self._reader.close()

    async def text_of(self, content: str) -> bytes | None:
        """Any that the store or git has. No file counts as an empty one."""
        data = self._contents.at_hand(content) if content else b""
        return await self._reader.read(content) if data is None and content.isalnum() else data

    async def blobs_of(self, path: str) -> list[str]:
        return (await self._all_blobs()).get(path, [])

    async def texts_of(self, path: str) -> list[bytes]:
        return [await self._text(blob) for blob in await self.blobs_of(path)]

    async def _text(self, blob: str) -> bytes:
        if blob not in self._texts:
            self._texts[blob] = await self._reader.read(blob, LARGEST_COMPARED) or b""
        return self._texts[blob]

    async def holds(self, content: str) -> bool:
        """Under any name."""
        await self._all_blobs()
        return content in self._held

    async def is_in_a_stash(self, content: str) -> bool:
        """In an older one too, as after `git stash apply`."""
        if self._in_stashes is None:
            stashes = self._news.moves.after.stashes[:_MOST_STASHES_SEARCHED]
            diffs = [await stashed_files(self._tree, stash) for stash in stashes]
            self._in_stashes = {file.new_blob for diff in diffs for file in diff.values()}
        return content in self._in_stashes

    async def added_paths(self) -> list[str]:
        await self._all_blobs()
        return self._added

    async def committed_since(self, stash: str, path: str) -> list[bytes]:
        """The file's texts in the commits that any branch has gained since a stash was made."""
        if stash not in self._since_stash:
            made = await ask_git(self._tree, "log", "-1", "--no-show-signature", "--format=%ct", stash, "--")
            limits = f"--max-count={_MOST_COMMITS_SEARCHED}", f"--max-age={int(made or 0)}"
            commits = ((made and await ask_git(self._tree, "rev-list", "--branches", *limits)) or b"").decode().split()
            self._since_stash[stash] = [await diff_or_nothing(self._tree, f"{one}^", one) for one in commits]
        files = (diff.get(self._news.from_root(path)) for diff in self._since_stash[stash])
        return [await self._text(file.new_blob) for file in files if file and file.new_blob]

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
                is_rewritten = move.kind == "rebase" and "finish" in move.message and moves.has_commit
                if (is_commit or is_rewritten) and await self.is_reachable(move.new):
                    diffs.append(await diff_or_nothing(self._tree, moves.before.head, move.new))
            for name, file in (item for diff in diffs for item in diff.items() if item[1].new_blob):
                path = f"{self._news.root}/{name}"
                self._blobs.setdefault(path, []).append(file.new_blob)
                self._held.add(file.new_blob)
                self._added += [] if file.old_blob else [path]
        return self._blobs

    async def is_reachable(self, commit: str) -> bool:
        if commit == self._news.moves.after.head:
            return True
        if await ask_git(self._tree, "merge-base", "--is-ancestor", commit, "HEAD") is not None:
            return True
        return bool(await ask_git(self._tree, "for-each-ref", "--count=1", "--contains", commit))
