"""Says how HEAD moved. It names no author."""

import contextlib
import os
import re
from itertools import groupby

from ...state.base.text import capped_list, counted, safe_line
from ...state.git import spool
from ...state.git.reflog import Move, moves_of_others
from ...state.git.runner import GitError
from ...state.store.memory import Position
from ..git_process import run_git
from ..trees.git.repository import Repository
from .context import Context
from .news import HeadMoves, TreeNews

_SUBJECTS_LISTED = 5
_LONGEST_SUBJECT = 100
_MOST_STEPS = 6
_MOST_LINES = 12


def _short(commit: str | None) -> str:
    return commit[:8] if commit else "no commit"


def _name(ref: str) -> str:
    return _short(ref) if re.fullmatch("[0-9a-f]{40,64}", ref) else safe_line(ref)


def _quoted(subject: str) -> str:
    return f'"{subject[:_LONGEST_SUBJECT]}{"..." if subject[_LONGEST_SUBJECT:] else ""}"'


def _new_commits(subjects: list[str], total: int) -> str:
    return f"{counted(total, 'new commit')}: {capped_list(list(map(_quoted, subjects)), total, _SUBJECTS_LISTED)}"


def _switched(old: str, new: str) -> str:
    return f"The branch was switched from {_name(old)} to {_name(new)}."


async def _by_ancestry(tree: Repository, old: str | None, new: str | None) -> str:
    with contextlib.suppress(GitError):
        lost, gained = 0, f"{old}..{new}" if old else f"{new}"
        if old:
            lost = int(await run_git(tree.git, tree.root, "rev-list", "--count", f"{new}..{old}", "--"))
        count = int(await run_git(tree.git, tree.root, "rev-list", "--count", gained, "--"))
        if lost:
            how = "History was rewritten" if count else "The branch was moved back"
            return f"{how}: HEAD went from {_short(old)} to {_short(new)}."
        options = ("--no-show-signature", "--encoding=UTF-8", "--format=%s", "-z", f"-{_SUBJECTS_LISTED}")
        subjects = os.fsdecode(await run_git(tree.git, tree.root, "log", *options, gained, "--")).split("\0")[:-1]
        return _new_commits(subjects, count)
    return f"HEAD moved from {_short(old)} to {_short(new)}."


async def _describe_run(tree: Repository, moves: list[Move]) -> str | None:
    """Moves of one kind, in a row."""
    first, last = moves[0], moves[-1]
    span = f"from {_short(first.old)} to {_short(last.new)}"
    if last.kind == "checkout":
        old, new = first.message.split(" ")[3], last.message.split(" ")[-1]
        if old != new:
            return _switched(old, new)
    if first.old == last.new:
        return None
    if last.kind == "commit":
        return _new_commits([move.message.partition(": ")[2] for move in reversed(moves)], len(moves))
    if last.kind == "amend":
        subject = safe_line(_quoted(last.message.partition(": ")[2]))
        return f"History was rewritten: the last commit was amended, and is now {_short(last.new)} {subject}."
    if last.kind == "rebase":
        finished = "(finish)" in last.message
        return f"History was rewritten by a rebase, {span}." if finished else f"A rebase moved HEAD {span}."
    if last.kind == "reset":
        return f"A reset moved HEAD {span}."
    return await _by_ancestry(tree, first.old, last.new)


async def _describe_moves(tree: Repository, moves: list[Move]) -> list[str]:
    runs = [list(run) for _, run in groupby(moves, lambda move: move.kind)]
    lines = [line for run in runs[-_MOST_STEPS:] if (line := await _describe_run(tree, run))]
    earlier = sum(map(len, runs[:-_MOST_STEPS]))
    return [f"HEAD moved {counted(earlier, 'time')} before the following.", *lines] if earlier else lines


async def _describe_unlogged(tree: Repository, before: Position, after: Position) -> list[str]:
    if not (before.branch or before.head):  # The folder has only now become a repository.
        return []
    if before.branch != after.branch:
        return [_switched(before.branch or before.head or "", after.branch or after.head or "")]
    return [await _by_ancestry(tree, before.head, after.head)]


async def _describe(tree: Repository, moved: HeadMoves, moves: list[Move] | None) -> list[str]:
    return await (
        _describe_unlogged(tree, moved.before, moved.after) if moves is None else _describe_moves(tree, moves)
    )


async def history_note(context: Context, all_news: list[TreeNews]) -> str:
    lines = []
    for news in all_news:
        tree, moves = news.tree, news.moves.moves
        if not isinstance(tree, Repository) or news.earlier_moves.moves == moves == []:
            continue
        if moves and context.commands and context.memory.spool:
            events = spool.events_since(context.memory.spool, tree.root)
            moves = moves_of_others(moves, events, context.turn.session)
        own_lines = await _describe(tree, news.earlier_moves, news.earlier_moves.moves)
        own_lines += await _describe(tree, news.moves, moves)
        place = "" if tree.root == context.scene.home.layout.repository else f"In {context.scene.name(tree.root)}: "
        lines += [place + line for line in own_lines]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more moves"]
    return "\n".join(["HEAD moved:", *lines]) if lines else ""
