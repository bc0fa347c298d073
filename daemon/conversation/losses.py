"""Finds the uncommitted work of others that this conversation's tools have discarded."""

import os
import re
from functools import cached_property
from typing import NamedTuple

from ...state.git.reflog import read_file
from ...state.store.disk import read_from_disk
from ...state.store.memory import StashedFile
from ...state.store.records import FileChange, Version, content_id, from_git, unread_id
from ...state.store.steps import history_of
from ..record.editors_files import is_editors_file, may_be_persons_backup
from ..record.git_objects import ask_git
from ..tasks import paced
from ..trees.git.repository import Repository
from .context import Context
from .heirs import Heirs
from .in_git import InGit
from .news import Source, TreeNews
from .scene import position_of
from .stashes import files_in_stash
from .strays import was_carried_off
from .survival import Work, brings_back_lines, is_discarded, is_mostly_kept, keeps_all_words, words, written_lines

# Past this many, a file that still exists is judged by its size, and one that is gone by its hash.
_MOST_READ = 300
_VERSIONS_SEARCHED = 20
_GIT_DISCARDS = [f"git {name}" for name in ("checkout", "restore", "reset", "switch", "stash", "show", "apply")]
_GENERATED = re.compile(
    r".*\.(log|map|pid|tmp|tsbuildinfo|d|lcov)|.*cache(\.json)?|\.coverage.*|.*coverage.*\.(xml|json|out|info|txt|html)",
    re.IGNORECASE,
)
_NOT_KEPT = Version(unread_id(""), doubtful=True)
# In place of a path.
UNKNOWN_FILES = ""


class Loss(NamedTuple):
    """One version for each path, so that one command restores them all."""

    root: str
    changes: list[FileChange]
    place: str = ""
    by_command: bool = True
    # Git could not say at the time what it held.
    is_blind: bool = False


class LossFinder:
    def __init__(self, context: Context, news: TreeNews) -> None:
        self._context = context
        self._news = news
        self._tree = news.tree
        self._ledger = context.recorder.ledger(news.root)
        self._heirs = Heirs(context, news)
        self._reads_left = _MOST_READ
        self._in_git = InGit(news)

    async def find(self) -> list[Loss]:
        on_disk = {}
        async for change in paced(self._news.replaced, 200):
            final = self._news.files[change.path].after
            if change.path not in on_disk and await self._is_lost(change.path, change.before, change.after, final):
                on_disk[change.path] = FileChange(change.path, change.before, final)
        by_command = any(self._news.files[path].before_command for path in on_disk)
        news = self._news
        if news.late_tree:
            committed = self._ledger.blind and self._ledger.blind.committed
            if committed and self._was_just_handed_to_git(news.late_tree):
                on_disk = {path: lost for path, lost in on_disk.items() if not committed.has_blob(lost.before.content)}
            losses = [Loss(news.root, list(on_disk.values()), by_command=by_command, is_blind=True)]
        else:
            losses = [Loss(news.root, list(on_disk.values()), by_command=by_command), *await self._lost_from_git()]
        return [loss for loss in losses if loss.changes]

    async def _lost_from_git(self) -> list[Loss]:
        root, moves, is_blind = self._news.root, self._news.moves, self._news.known.was_blind
        if not (self._context.commands or is_blind):
            return []
        losses = [Loss(root, await self._lost_from_index(), "the index", is_blind=is_blind)]
        # A copy of a repository has the same stashes.
        remaining = {stash for tree in self._context.scene.trees.values() for stash in position_of(tree).stashes}
        for stash in moves.before.stashes:
            if stash not in moves.after.stashes and stash not in remaining:
                losses.append(Loss(root, await self._lost_with_stash(stash), "a stash", is_blind=is_blind))
        return losses

    def _was_just_handed_to_git(self, tree: Repository) -> bool:
        """Without git, the reflogs still show that a command has stashed or committed."""
        if not (tree.config and tree.config.refs_in_files and self._context.runs("git stash", "git commit")):
            return False
        started = min(tool.started for tool in self._context.commands) // 1000
        commits = (entry for entry in read_file(tree.config.dirs.own, "HEAD") if entry.message.startswith("commit"))
        latest = next(commits, None), next(read_file(tree.config.dirs.common, "refs/stash"), None)
        return any(entry and int(entry.time) >= started for entry in latest)

    async def _text(self, content: str) -> bytes | None:
        return await self._context.contents.find(self._tree, content) if content else b""

    async def _is_lost(self, path: str, before: Version, after: Version, final: Version) -> bool:
        if not (before.exists and before.size and before.holds_work_of_others(self._context.memory.sessions)):
            return False
        if before.same_as(after) or before.same_as(final) or before.content in (before.base, final.staged):
            return False
        is_generated = before.ignored and _GENERATED.fullmatch(os.path.basename(path))
        is_work = before.inherited or (may_be_persons_backup(path) and not before.doubtful)
        if is_generated or (is_editors_file(path) and not is_work):
            return False
        if self._heirs.has_copy(before) or before.content in await self._in_git.blobs_of(path):
            return False
        if path.endswith("/") and await self._in_git.holds_files_in(path):
            return False  # A huge folder, which has been stashed.
        if await self._in_git.is_merge_result(path, before):
            return False
        is_undone = not final.exists or final.content in (before.base, before.staged)
        self._reads_left -= 1
        text = await self._text(before.content) if self._reads_left >= 0 else None
        if text is None:
            is_lost = is_undone or 2 * final.size < before.size
            return is_lost and not await self._in_git.blobs_of(path) and not self._was_carried_off(path, before)
        now = read_from_disk(path).data or b""
        if not text.strip() or (not is_undone and keeps_all_words(text, now)):
            return False
        is_inherited = before.session in self._context.memory.sessions
        authored = await self._text(before.inherited) if is_inherited else text
        work = Work(text, text if authored is None else authored, await self._text(before.base) or b"")
        if is_undone:
            # A formatter, too, may return a file to what git has.
            essence = written_lines if self._runs_git or not final.exists else words
            is_lost = essence(work.authored) != essence(work.base) and essence(text) != essence(now)
        else:
            is_lost = self._is_overwritten(path, before, final, work, now)
        return is_lost and not await self._lives_on(path, before, work)

    def _is_overwritten(self, path: str, before: Version, final: Version, work: Work, now: bytes) -> bool:
        context = self._context
        tools = [tool.kind for tool in context.turn.tools if tool.path == path and not tool.failed]
        by_file_tool = self._news.files[path].before_command is None
        if by_file_tool and "write" not in tools and not any(path in tool.files for tool in context.commands):
            return False  # An edit names the text that it replaces, and a maintainer reads it first.
        if context.knew(path, before.content):
            is_switch = final.committed and not self._news.moves.has_commit
            is_edit = not is_switch and is_mostly_kept(work.text, now) and not brings_back_lines(work, now)
            if by_file_tool or self._context.is_substitution or is_edit:
                return False
        return is_discarded(work, now, self._context.is_substitution and not by_file_tool)

    @cached_property
    def _runs_git(self) -> bool:
        return self._context.runs(*_GIT_DISCARDS)

    async def _lives_on(self, path: str, before: Version, work: Work) -> bool:
        for blob in await self._in_git.blobs_of(path):
            if (text := await self._text(blob)) is not None and not is_discarded(work, text):
                return True
            if await self._in_git.checks_out_as(blob, path, before.content):
                return True
        if os.path.lexists(path):
            return False
        return self._heirs.has_edited(path, before, work) or self._was_carried_off(path, before)

    def _was_carried_off(self, path: str, before: Version) -> bool:
        return was_carried_off(self._context, self._news.root, path, before)

    def _is_own_content(self, path: str, content: str) -> bool:
        for _, change in history_of(self._context.store, path, _VERSIONS_SEARCHED):
            for version in (change.after, change.before):
                if version.content == content and not version.committed:
                    return not version.holds_work_of_others(self._context.memory.sessions)
        return False

    async def _lost_version(self, path: str, text: bytes | None, base: str, mode: int) -> FileChange | None:
        """For a version that git held, and holds no longer."""
        if not text or not text.strip() or self._is_own_content(path, content := content_id(text)):
            return None
        now = read_from_disk(path)
        work, before = Work(text, text, await self._text(base) or b""), from_git(content, mode, base)
        is_as_base = now.data is not None and written_lines(now.data) == written_lines(work.base) != written_lines(text)
        if not (is_as_base or is_discarded(work, now.data or b"")) or await self._lives_on(path, before, work):
            return None
        if await ask_git(self._tree, "hash-object", "--", self._news.from_root(path)) == f"{content}\n".encode():
            return None  # It is on disk, in the form that a filter gives it.
        self._context.contents.hold(content, text)
        return FileChange(path, before, now.version)

    async def _lost_from_index(self) -> list[FileChange]:
        lost = []
        for name, content in list(self._news.known.staged.items())[:_MOST_READ]:
            path, standing = f"{self._news.root}/{name}", self._ledger.files.get(name)
            file, dirty = self._news.files.get(path), self._tree.dirty.files.get(name) if self._tree else None
            # Staging or committing the file as it stands is the ordinary way for a staged version to go.
            is_staged_again = dirty is not None and bool(dirty.staged_blob)
            if is_staged_again or (not (file and file.source >= Source.COMMAND) and await self._in_git.blobs_of(path)):
                continue
            known = file.before if file else standing or read_from_disk(path).version
            base = known.base if file or standing else known.content
            if change := await self._lost_version(path, await self._text(content), base, known.mode or 0o100644):
                lost.append(change)
        return lost

    async def _lost_with_stash(self, stash: str) -> list[FileChange]:
        files = self._news.known.endangered_stashes.get(stash) or await files_in_stash(self._tree, stash)
        if not files:
            is_destroyed = await ask_git(self._tree, "cat-file", "-e", stash) is None and not self._context.runs("mv")
            return [FileChange(UNKNOWN_FILES, _NOT_KEPT, Version())] if is_destroyed else []
        lost = []
        for file in files:
            path = f"{self._news.root}/{file.name}"
            now = read_from_disk(path).version
            if now.content == file.content:
                continue
            if (text := await self._text(file.content)) is None:
                if await self._is_lost_unread(path, file):
                    lost.append(FileChange(path, _NOT_KEPT, now))
            elif change := await self._lost_version(path, text, file.base, file.mode):
                self._context.recorder.keep(self._news.root, path, text)
                lost.append(change)
        return lost

    async def _is_lost_unread(self, path: str, file: StashedFile) -> bool:
        if await self._in_git.blobs_of(path):
            return False
        on_disk = await ask_git(self._tree, "hash-object", "--", file.name)
        return not os.path.lexists(path) or on_disk == f"{file.base}\n".encode()
