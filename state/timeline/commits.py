"""What moved HEAD: a commit holds edits that can be undone, while a switch, pull or rebase only swaps files."""

import os
from typing import NamedTuple

from ..git.reflog import Move, ReflogEntry, log_arguments, moves_between, parse_log
from ..git.runner import Git, GitError
from ..rules.shell.places import git_commands
from ..store.records import FileChange, Step, Version

_SUBMODULE = 0o160000
_UNKNOWN_SIZE = -1
_MOST_STAYS = 4


class Commit(NamedTuple):
    id: str
    subject: str


def _makes_commit(move: Move) -> bool:
    return move.kind in ("commit", "amend")


def _concludes_merge(move: Move) -> bool:
    """It commits the files as they stand, with both sides in them."""
    return move.message.partition(": ")[0].endswith(("(merge)", "(continue)"))


def _discards(move: Move) -> bool:
    return move.kind == "reset" or move.message.partition(": ")[0].endswith("(abort)")


def _in_git(blob: str, mode: int) -> Version:
    return Version(blob, mode, _UNKNOWN_SIZE, committed=True) if mode else Version(committed=True)


def _has_new_base(change: FileChange) -> bool:
    """It was uncommitted, and now is or lies on another version than it lay on."""
    before, after = change.before, change.after
    base = after.content if after.committed else after.base
    return bool(before.base and not before.committed and after.exists and base and base != before.base)


def _base_of(version: Version) -> Version:
    return _in_git(version.base, version.mode or 0o100644)


def _edits_beside_swap(change: FileChange, made: list[FileChange]) -> list[FileChange]:
    """For work that has come to lie on a new base, or that the commits `made` hold."""
    path, before, after = change.path, change.before, change.after
    first, *later = made if after.committed else [*made, FileChange(path, _base_of(after), after)]
    edits = [FileChange(path, before, first.after), *later]
    if first.before.content == before.base:
        return edits
    # The first edit holds the swap that came before it, which this takes out again.
    return [FileChange(path, first.before, _base_of(before)), *edits]


class History:
    """Of one repository. Git is asked only once HEAD has moved."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._git = Git()
        self._reflog: list[ReflogEntry] | None = None

    def _ask(self, *arguments: str) -> bytes:
        try:
            return self._git.run(self._root, *arguments)
        except GitError:
            return b""

    def moves(self, old: str | None, new: str | None, by: int, with_commit: bool = False) -> list[Move]:
        """Those that led from one commit to another by the time `by`, oldest first.

        A command can commit and then come back to `old`, so `with_commit` looks past the latest stay there.
        """
        if not new or old == new:
            return []
        if self._reflog is None:
            self._reflog = list(parse_log(self._ask(*log_arguments("HEAD"))))
        arrivals = [place for place, entry in enumerate(self._reflog) if entry.commit == new]
        in_time = [place for place in arrivals if int(self._reflog[place].time) <= by // 10**9]
        for place in in_time or arrivals:
            entries = self._reflog[place:]
            stays = [entry.mark for entry in entries if entry.commit == old][: _MOST_STAYS if with_commit else 1]
            ways = [moves for start in stays or [""] if (moves := moves_between(iter(entries), old, start, None))]
            if ways:
                return next((moves for moves in ways if any(map(_makes_commit, moves))), ways[0])
        return [self._move_without_reflog(old, new)]

    def _move_without_reflog(self, old: str | None, new: str) -> Move:
        parents = self._ask("rev-parse", f"{new}^@").decode().split()
        return Move("commit" if parents == ([old] if old else []) else "other", old, new, "")

    def commits(self, old: str | None, new: str | None, by: int) -> list[Commit]:
        moves = filter(_makes_commit, self.moves(old, new, by))
        return [Commit(move.new, move.message.partition(": ")[2]) for move in moves]

    def _changes_in(self, move: Move) -> list[FileChange]:
        ends = (move.old, move.new) if move.old else ("--root", move.new)
        fields = os.fsdecode(self._ask("diff-tree", "-r", "-z", "--no-renames", "--no-commit-id", *ends)).split("\0")
        changes = []
        for header, name in zip(fields[0::2], fields[1::2], strict=False):
            old_mode, new_mode, old_blob, new_blob, _ = header[1:].split()
            before, after = _in_git(old_blob, int(old_mode, 8)), _in_git(new_blob, int(new_mode, 8))
            if _SUBMODULE not in (before.mode, after.mode):
                changes.append(FileChange(f"{self._root}/{name}", before, after))
        return changes

    def edits_in(self, step: Step, changes: list[FileChange]) -> dict[str, list[FileChange]]:
        """By path, the step's changes without what git only swapped. That can leave none, or several."""
        edits = {change.path: [change] for change in changes}
        from_commit = [change for change in changes if change.before.committed]
        carried = [change for change in changes if _has_new_base(change)]
        if not (from_commit or carried) or step.old_head == step.head:
            return edits
        shown = {words[0] for call in step.calls if call.tool == "command" for words in git_commands(call.subject)}
        moves = self.moves(step.old_head, step.head, step.time, with_commit="commit" in shown)
        if all(map(_makes_commit, moves)):
            return edits
        committed: dict[str, list[FileChange]] = {}
        for move in filter(_makes_commit, moves):
            for change in self._changes_in(move):
                committed.setdefault(change.path, []).append(change)
        # A reset may move HEAD and leave the files, so what differs from the new HEAD need not be an edit.
        swaps_files = all(move.kind != "reset" for move in moves)
        for change in () if any(map(_concludes_merge, moves)) else carried:
            made = committed.get(change.path, [])
            if swaps_files and (made or not change.after.committed):
                edits[change.path] = _edits_beside_swap(change, made)
            elif change.after.committed and (_discards(moves[-1]) or ("stash" in shown and not made)):
                # The work was taken off its base, and git then swapped that.
                edits[change.path] = [FileChange(change.path, change.before, _base_of(change.before))]
        for change in from_commit:
            made = committed.get(change.path, [])
            if change.after.committed:
                edits[change.path] = made
            elif swaps_files and change.after.base != change.before.content:
                mode = change.after.mode or change.before.mode or 0o100644
                beneath = _in_git(change.after.base, mode if change.after.base else 0)
                edits[change.path] = [*made, FileChange(change.path, beneath, change.after)]
        return edits
