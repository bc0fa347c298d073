"""Finds the work of others that this conversation's commands have discarded from the index, a stash or a commit."""

import os
from functools import partial

from msgspec.structs import replace

from ...state.rules.shell.places import git_commands
from ...state.store.contents import is_kept
from ...state.store.disk import read_from_disk
from ...state.store.memory import StashedFile
from ...state.store.records import FileChange, Step, Version, content_id, from_git, unread_id
from ...state.store.steps import add_step, history_of, make_room_for
from ..record.git_objects import ask_git
from .context import Context
from .heirs import Heirs
from .losses import Loss, lives_on
from .news import Source, TreeNews
from .scene import position_of
from .stashes import files_in_stash
from .survival import Work, lives_in, stands_in, was_applied_to, without_later_commits

_MOST_READ = 300
_VERSIONS_SEARCHED = 20
_USES_OF_A_STASH = {"apply", "pop", "branch", "show", "list", "drop"}
_NOT_KEPT = Version(unread_id(""), doubtful=True)
# In place of a path.
UNKNOWN_FILES = ""


def _only_takes_from_stashes(step: Step) -> bool:
    """`git checkout stash -- FILE` does so too, and a script may."""
    lines = [call.subject for call in step.calls if call.tool == "command"]
    commands = [words for line in lines for words in git_commands(line)]
    makes_one = any(name == "stash" and _USES_OF_A_STASH.isdisjoint(rest[:1]) for name, *rest in commands)
    return not makes_one and any("stash" in line for line in lines)


class GitLossFinder:
    def __init__(self, context: Context, news: TreeNews, heirs: Heirs) -> None:
        self._context = context
        self._news = news
        self._tree = news.tree
        self._ledger = context.recorder.ledger(news.root)
        self._heirs = heirs
        self._text = heirs.in_git[news.root].text_of
        self._lives_on = partial(lives_on, context, news, heirs)
        self._in_git = heirs.in_git[news.root]

    async def find(self) -> list[Loss]:
        root, moves, is_blind = self._news.root, self._news.moves, self._news.known.was_blind
        if self._news.late_tree or not (self._context.commands or is_blind):
            return []
        losses = [Loss(root, await self._lost_from_index(), "the index", is_blind=is_blind)]
        losses.append(Loss(root, await self._lost_with_commits(), is_blind=is_blind))
        # A copy of a repository has the same stashes.
        remaining = {stash for tree in self._context.scene.trees.values() for stash in position_of(tree).stashes}
        for stash in moves.before.stashes:
            if stash not in moves.after.stashes and stash not in remaining:
                losses.append(Loss(root, await self._lost_with_stash(stash), "a stash", is_blind=is_blind))
        return losses

    def _as_first_seen(self, path: str, content: str) -> Version:
        """Tells whose it is. A command that takes it out of a stash is not its author."""
        for step, change in reversed(history_of(self._context.store, path, _VERSIONS_SEARCHED)):
            for version in (change.before, change.after):
                if version.content == content and not version.committed:
                    is_unstashed = version is change.after and _only_takes_from_stashes(step)
                    return Version(content) if is_unstashed else version
        return Version(content)

    async def _lost_version(
        self, path: str, text: bytes | None, base: str, mode: int, stash: str = ""
    ) -> FileChange | None:
        """For a version that git held, and holds no longer."""
        if not text or not text.strip():
            return None
        first = self._as_first_seen(path, content := content_id(text))
        if not first.holds_work_of_others(self._context.memory.sessions):
            return None
        now = read_from_disk(path)
        work = Work(text, text, await self._text(base) or b"")
        before = replace(from_git(content, mode, base), doubtful=first.doubtful)
        if await self._stands_at(path, now.data or b"", work, is_stashed=bool(stash)):
            if stash:
                self._heirs.hand_on(before, path)
            return None
        if await self._heirs.has_copy(before) or await self._lives_on(path, before, work):
            return None
        if stash and any(was_applied_to(work, later) for later in await self._in_git.committed_since(stash, path)):
            return None
        self._context.contents.hold(content, text)
        return FileChange(path, before, now.version)

    async def _before_latest_work(self, path: str) -> bytes | None:
        """The file as it was committed before its latest change. None if no change is known."""
        if file := self._news.files.get(path):
            version = file.before
        elif history := history_of(self._context.store, path, 1):
            version = history[0][1].before
        else:
            version = self._context.standing(path)
        return await self._text(version.content if version.committed else version.base) if version else None

    async def _stands_at(self, path: str, now: bytes, work: Work, is_stashed: bool) -> bool:
        if stands_in(work, now):
            return True
        if is_stashed:
            # It may have been applied and edited. But a stash can be old, and share words with later commits.
            later_base = await self._before_latest_work(path)
            now = without_later_commits(work, now, now if later_base is None else later_base)
        if lives_in(work, now, self._context.substitutes_in(path) and self._context.runs("git stash pop")):
            return True
        # It may be on disk in the form that a filter gives it.
        blob = await ask_git(self._tree, "hash-object", "--", self._news.from_root(path))
        return blob == f"{content_id(work.text)}\n".encode()

    async def _lost_from_index(self) -> list[FileChange]:
        lost = []
        for name, content in list(self._news.known.staged.items())[:_MOST_READ]:
            path, standing = f"{self._news.root}/{name}", self._ledger.files.get(name)
            file, dirty = self._news.files.get(path), self._tree.dirty.files.get(name) if self._tree else None
            # Staging or committing the file as it stands is the ordinary way for a staged version to go.
            is_staged_again = dirty is not None and bool(dirty.staged_blob)
            is_committed = not (file and file.source >= Source.COMMAND) and await self._in_git.blobs_of(path)
            if (is_staged_again or is_committed) and content not in self._news.known.last_copies:
                continue
            known = file.before if file else standing or read_from_disk(path).version
            base = known.base if file or standing else known.content
            if change := await self._lost_version(path, await self._text(content), base, known.mode or 0o100644):
                lost.append(change)
        return lost

    async def _lost_with_commits(self) -> list[FileChange]:
        """A commit that took it along has been reset away, and the files with it."""
        news, lost = self._news, []
        is_reset = any(move.kind == "reset" for move in news.moves.moves or ())
        if not (news.known.swept and is_reset) or await self._in_git.is_reachable(news.moves.before.head or "HEAD"):
            return []
        for path, swept in news.known.swept.items():
            file = news.files.get(path)
            if not (file and file.before_command and file.before_command.committed):
                continue
            text, before = await self._text(swept.version.content), await self._text(file.before_command.content)
            work = Work(text or b"", text or b"", await self._text(swept.version.base) or b"")
            # Its lines may have been edited since.
            holds = stands_in if stands_in(work, before or b"") else lives_in
            if not (text and holds(work, before or b"")) or holds(work, read_from_disk(path).data or b""):
                continue
            if not (await self._in_git.is_reachable(swept.commit) or await self._lives_on(path, swept.version, work)):
                lost.append(FileChange(path, swept.version, file.after))
        return lost

    async def _lost_with_stash(self, stash: str) -> list[FileChange]:
        files = self._news.known.endangered_stashes.get(stash) or await files_in_stash(self._tree, stash)
        if not files:
            is_destroyed = await ask_git(self._tree, "cat-file", "-e", stash) is None and not self._context.runs("mv")
            return [FileChange(UNKNOWN_FILES, _NOT_KEPT, Version())] if is_destroyed else []
        lost, excused = [], []
        for file in files:
            path = f"{self._news.root}/{file.name}"
            now = read_from_disk(path).version
            if now.content == file.content:
                if self._as_first_seen(path, file.content).holds_work_of_others(self._context.memory.sessions):
                    self._heirs.hand_on(from_git(file.content, file.mode, file.base), path)
            elif (text := await self._text(file.content)) is None:
                if await self._is_lost_unread(path, file):
                    lost.append(FileChange(path, _NOT_KEPT, now))
            elif change := await self._lost_version(path, text, file.base, file.mode, stash):
                self._context.recorder.keep(self._news.root, path, text)
                lost.append(change)
            elif not is_kept(self._context.store, file.content):
                self._context.recorder.keep(self._news.root, path, text)
                excused.append(FileChange(path, from_git(file.content, file.mode, file.base), now))
        if excused:
            self._record_staged(excused)
        return lost

    def _record_staged(self, changes: list[FileChange]) -> None:
        """That a version lives on is only a judgement, so it can be restored all the same."""
        make_room_for(self._context.store, len(changes))
        self._ledger.latest = add_step(self._context.store, Step(self._news.root, 0, "staged", "outside"), changes).time

    async def _is_lost_unread(self, path: str, file: StashedFile) -> bool:
        if await self._in_git.blobs_of(path):
            return False
        on_disk = await ask_git(self._tree, "hash-object", "--", file.name)
        return not os.path.lexists(path) or on_disk == f"{file.base}\n".encode()
