"""Finds the uncommitted work of others that this conversation's tools have discarded from files."""

import os
import re
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from ...state.git.reflog import read_file
from ...state.rules.shell.places import names
from ...state.store.disk import read_from_disk
from ...state.store.records import FileChange, Version
from ..record.editors_files import is_editors_file, may_be_persons_backup
from ..record.ledger import Moment
from ..tasks import paced
from ..trees.git.repository import Repository
from .context import Context
from .heirs import Heirs
from .news import TreeNews
from .strays import was_carried_off
from .survival import (
    Work,
    brings_back_lines,
    is_discarded,
    is_mostly_kept,
    keeps_a_line,
    keeps_all_words,
    lives_in,
    loses_a_value,
    stands_in,
    words,
    written_lines,
)

# Past this many, a file that still exists is judged by its size, and one that is gone by its hash.
_MOST_READ = 300
_GIT_DISCARDS = [f"git {name}" for name in ("checkout", "restore", "reset", "switch", "stash", "show", "apply")]
_TEXT_EDITORS = ["sed", "awk", "perl", "jq", "yq"]
_GENERATED = re.compile(
    r".*\.(log|map|pid|tmp|tsbuildinfo|d|lcov)|.*cache(\.json)?|\.coverage.*|.*coverage.*\.(xml|json|out|info|txt|html)",
    re.IGNORECASE,
)


class Loss(NamedTuple):
    """One version for each path, so that one command restores them all."""

    root: str
    changes: list[FileChange]
    place: str = ""
    by_command: bool = True
    # Git could not say at the time what it held.
    is_blind: bool = False


async def lives_on(context: Context, news: TreeNews, heirs: Heirs, path: str, before: Version, work: Work) -> bool:
    """In git, or in another file."""
    in_git = heirs.in_git[news.root]
    for blob in await in_git.blobs_of(path):
        text = await in_git.text_of(blob)
        if text is not None and lives_in(work, text, context.substitutes_in(path)):
            return True
        if await in_git.checks_out_as(blob, path, before.content):
            return True
    if await in_git.is_in_a_stash(before.content) or await heirs.has_edited(path, before, work):
        return True
    return not os.path.lexists(path) and was_carried_off(context, news.root, path, before, work)


class LossFinder:
    def __init__(self, context: Context, news: TreeNews, heirs: Heirs) -> None:
        self._context = context
        self._news = news
        self._tree = news.tree
        self._heirs = heirs
        self._text = heirs.in_git[news.root].text_of
        self._lives_on = partial(lives_on, context, news, heirs)
        self._reads_left = _MOST_READ
        self._in_git = heirs.in_git[news.root]
        # The files in which nothing is left of others' work.
        self._wiped: set[str] = set()

    async def find(self) -> Loss:
        on_disk, left_in_index = {}, set()
        async for change in paced(self._news.replaced, 200):
            path, final = change.path, self._news.files[change.path].after
            if path in on_disk or not await self._is_lost(path, change.before, change.after, final):
                continue
            final = self._disinherit(path, final) if path in self._wiped else final
            if change.before.content == final.staged:
                left_in_index.add(final.staged)
            else:
                on_disk[path] = FileChange(path, change.before, final)
        if left_in_index:
            trees, root = self._context.memory.trees, self._news.root
            trees[root] = replace(trees[root], last_copies=trees[root].last_copies | left_in_index)
        by_command = any(self._news.files[path].before_command for path in on_disk)
        news = self._news
        if news.late_tree:
            blind = self._context.recorder.ledger(news.root).blind
            committed = blind and blind.committed
            if committed and self._was_just_handed_to_git(news.late_tree):
                on_disk = {path: lost for path, lost in on_disk.items() if not committed.has_blob(lost.before.content)}
        return Loss(news.root, list(on_disk.values()), by_command=by_command, is_blind=news.late_tree is not None)

    def _disinherit(self, path: str, final: Version) -> Version:
        recorder = self._context.recorder
        look = recorder.look(Moment.SYNC, self._context.now)
        recorder.ledger(self._news.root).disinherit(look, self._news.from_root(path))
        return replace(final, inherited="")

    def _was_just_handed_to_git(self, tree: Repository) -> bool:
        """Without git, the reflogs still show that a command has stashed or committed."""
        if not (tree.config and tree.config.refs_in_files and self._context.runs("git stash", "git commit")):
            return False
        started = min(tool.started for tool in self._context.commands) // 1000
        commits = (entry for entry in read_file(tree.config.dirs.own, "HEAD") if entry.message.startswith("commit"))
        latest = next(commits, None), next(read_file(tree.config.dirs.common, "refs/stash"), None)
        return any(entry and int(entry.time) >= started for entry in latest)

    async def _is_lost(self, path: str, before: Version, after: Version, final: Version) -> bool:
        if not (before.exists and before.size and before.holds_work_of_others(self._context.memory.sessions)):
            return False
        if before.same_as(after) or before.same_as(final) or before.content == before.base:
            return False
        is_generated = before.ignored and _GENERATED.fullmatch(os.path.basename(path))
        is_work = before.inherited or (may_be_persons_backup(path) and not before.doubtful)
        if is_generated or (is_editors_file(path) and not is_work):
            return False
        if await self._heirs.has_copy(before):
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
            is_lost = is_lost and not await self._in_git.blobs_of(path)
            return is_lost and not was_carried_off(self._context, self._news.root, path, before)
        now = read_from_disk(path).data or b""
        is_reset = not is_undone and self._is_reset(path, before, final)
        if not text.strip() or (not (is_undone or is_reset) and keeps_all_words(text, now)):
            return False
        is_inherited = before.session in self._context.memory.sessions
        authored = await self._text(before.inherited) if is_inherited else text
        work = Work(text, text if authored is None else authored, await self._text(before.base) or b"")
        if is_undone:
            # A formatter, too, may return a file to what git has.
            essence = written_lines if self._runs_git or not final.exists else words
            is_lost = essence(work.authored) != essence(work.base) and essence(text) != essence(now)
        elif is_reset:
            is_lost = written_lines(work.authored) != written_lines(work.base) and not stands_in(work, now)
        else:
            is_lost = self._is_overwritten(path, before, final, work, now)
        if is_lost and final.inherited and not keeps_a_line(work, now) and (is_reset or not is_mostly_kept(text, now)):
            self._wiped.add(path)
        return is_lost and not await self._lives_on(path, before, work)

    def _is_reset(self, path: str, before: Version, final: Version) -> bool:
        """Whether git has put another commit's version in its place. That is no edit, though the model has read it."""
        moves = self._news.moves
        if moves.before.operation:
            return False  # To settle a conflict is to choose among lines.
        if final.committed and not moves.has_commit:
            return True
        is_by_command = self._news.files[path].before_command is not None
        return is_by_command and bool(before.base or final.committed) and names(self._reset_paths, path)

    @cached_property
    def _reset_paths(self) -> set[str]:
        is_put_back = self._context.runs("git stash pop", "git stash apply", "git apply")
        return set() if is_put_back else self._context.reset_by_git

    def _is_overwritten(self, path: str, before: Version, final: Version, work: Work, now: bytes) -> bool:
        context = self._context
        tools = [tool.kind for tool in context.turn.tools if tool.path == path and not tool.failed]
        by_file_tool = self._news.files[path].before_command is None
        if by_file_tool and "write" not in tools and not any(path in tool.files for tool in context.commands):
            return False  # An edit names the text that it replaces, and a maintainer reads it first.
        if before.ignored and path in context.copied_over:
            return True  # Any word counts, since a password may be one word of a long line.
        if context.knew(path, before.content):
            is_switch = final.committed and not self._news.moves.has_commit
            is_edit = not is_switch and is_mostly_kept(work.text, now) and not brings_back_lines(work, now)
            if by_file_tool or context.substitutes_in(path) or is_edit:
                return False
        is_substitution = context.substitutes_in(path) and not by_file_tool
        if path in context.copied_over:
            return not lives_in(work, now) or loses_a_value(work.text, now)
        if before.ignored and not is_substitution:
            is_reset = loses_a_value(work.text, now) and not context.runs(*_TEXT_EDITORS)
            return is_reset or path in context.redirected or is_discarded(work, now)
        return is_discarded(work, now, is_substitution)

    @cached_property
    def _runs_git(self) -> bool:
        return self._context.runs(*_GIT_DISCARDS)
