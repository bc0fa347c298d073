"""Finds the prompt that `undo` means, and the changes that prompts' tools made."""

import os
from collections.abc import Iterator
from heapq import merge
from typing import NamedTuple

from ..store.database import Store
from ..store.ranges import WITHIN, within
from ..store.records import Call, FileChange, Step
from ..store.steps import changes_of, select_steps
from .access import Timeline

# A restore that the model ran is one of its changes. An undo or a redo is not, or undo would undo itself.
_IS_WORK = "kind IN ('change', 'restore') AND prompt != ''"
_NOT_UNDONE = "NOT EXISTS (SELECT 1 FROM undone WHERE undone.step = changes.step AND undone.path = changes.path)"
_NOT_PASSED = """NOT EXISTS (
    SELECT 1 FROM passed WHERE passed.step = changes.step AND passed.path = changes.path
    AND passed.prompt = calls.prompt
)"""
_HAS_OPEN_CHANGE = f"EXISTS (SELECT 1 FROM changes WHERE changes.step = calls.step AND {_NOT_UNDONE} AND {_NOT_PASSED})"
_CALLS = "calls CROSS JOIN steps ON steps.id = calls.step"


class Work(NamedTuple):
    step: Step
    changes: list[FileChange]


class _Found(NamedTuple):
    step: int
    prompt: str


def _latest_open(store: Store, column: str, value: str) -> _Found | None:
    query = f"SELECT step, prompt FROM {_CALLS} WHERE {column} = ? AND {_IS_WORK} AND {_HAS_OPEN_CHANGE}"
    row = store.sql.execute(f"{query} ORDER BY step DESC LIMIT 1", (value,)).fetchone()
    return _Found(*row) if row else None


def _sessions_here(timeline: Timeline) -> Iterator[str]:
    """The one that worked here last comes first."""
    query = f"""
        SELECT steps.id, session FROM steps INDEXED BY steps_of_tools CROSS JOIN calls ON calls.step = steps.id
        WHERE root = ? AND author != 'outside' AND {_IS_WORK} ORDER BY steps.id DESC
    """
    cursors = [timeline.store.sql.execute(query, (os.fsencode(root),)) for root in timeline.roots_here()]
    try:
        seen = set()
        for _, session in merge(*cursors, reverse=True):
            if session not in seen:
                seen.add(session)
                yield session
    finally:
        # An open cursor would hold this connection to the store as it was.
        for cursor in cursors:
            cursor.close()


def _latest_here(timeline: Timeline) -> _Found | None:
    """Stays with a conversation until it has nothing left."""
    found = (_latest_open(timeline.store, "session", session) for session in _sessions_here(timeline))
    return next(filter(None, found), None)


def _latest_of_path(timeline: Timeline, path: str, inherited: list[str]) -> _Found | None:
    query = f"""
        SELECT changes.step, prompt, session FROM changes CROSS JOIN calls ON calls.step = changes.step
        CROSS JOIN steps ON steps.id = changes.step WHERE {WITHIN} AND {_IS_WORK} AND {_NOT_UNDONE}
    """
    rows = timeline.store.sql.execute(query, within(path)).fetchall()
    own = [row for row in rows if timeline.session in ("", row[2]) or row[1] in inherited]
    return _Found(*max(own)[:2]) if own else None


def latest_prompt(timeline: Timeline, paths: list[str], inherited: list[str]) -> str | None:
    """The last with changes that still stand. `inherited` are prompts that count as the caller's, as after a fork."""
    store = timeline.store
    if paths:
        found = [_latest_of_path(timeline, path, inherited) for path in paths]
    elif timeline.session:
        found = [_latest_open(store, "session", timeline.session)]
        found += [_latest_open(store, "prompt", prompt) for prompt in inherited]
    else:
        found = [_latest_here(timeline)]
    latest = max(filter(None, found), default=None)
    return latest.prompt if latest else None


def steps_of(store: Store, prompts: list[str]) -> list[Step]:
    """Oldest first."""
    clauses = f"WHERE id IN (SELECT step FROM {_CALLS} WHERE prompt = ? AND {_IS_WORK})"
    steps = {step.id: step for prompt in prompts for step in select_steps(store, clauses, prompt)}
    return [steps[number] for number in sorted(steps)]


def work_of(store: Store, prompts: list[str], undone: bool = False) -> list[Work]:
    """Their changes that stand, or else those that have been undone."""
    work = []
    for step in steps_of(store, prompts):
        marked = {
            os.fsdecode(path) for (path,) in store.sql.execute("SELECT path FROM undone WHERE step = ?", (step.id,))
        }
        if changes := [change for change in changes_of(store, step.id) if (change.path in marked) == undone]:
            work.append(Work(step, changes))
    return work


def calls_of(work: list[Work], prompts: list[str]) -> list[Call]:
    """One for each of the prompts that had a part in it."""
    return list({call.prompt: call for step, _ in work for call in step.calls if call.prompt in prompts}.values())
