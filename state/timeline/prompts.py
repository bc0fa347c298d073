"""Finds the prompt that `undo` means, and the changes that prompts' tools made."""

import contextlib
import json
import os
from collections.abc import Generator, Iterator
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


class PromptStep(NamedTuple):
    step: Step
    changes: list[FileChange]


class _Found(NamedTuple):
    step: int
    prompt: str


class Search:
    """For the last prompt with changes that still stand, in some paths or in any."""

    def __init__(self, timeline: Timeline, paths: list[str], inherited: list[str]) -> None:
        """`inherited` are prompts that count as the caller's, as after a fork."""
        self._timeline = timeline
        self._store = timeline.store
        self._paths = paths
        self._inherited = inherited
        self._given: list[str] = []

    def __iter__(self) -> Iterator[str]:
        """Newest first."""
        while latest := max(filter(None, self._candidates()), default=None):
            self._given.append(latest.prompt)
            yield latest.prompt

    def _candidates(self) -> list[_Found | None]:
        if self._paths:
            return [self._latest_of_path(path) for path in self._paths]
        if session := self._timeline.session:
            return [self._latest("session", session), *(self._latest("prompt", one) for one in self._inherited)]
        # Stays with a conversation until it has nothing left.
        with contextlib.closing(self._sessions_here()) as sessions:
            return [next(filter(None, (self._latest("session", session) for session in sessions)), None)]

    def _latest(self, column: str, value: str) -> _Found | None:
        query = f"""
            SELECT step, prompt FROM {_CALLS} WHERE {column} = ? AND {_IS_WORK} AND {_HAS_OPEN_CHANGE}
            AND prompt NOT IN (SELECT value FROM json_each(?)) ORDER BY step DESC LIMIT 1
        """
        row = self._store.sql.execute(query, (value, json.dumps(self._given))).fetchone()
        return _Found(*row) if row else None

    def _sessions_here(self) -> Generator[str, None, None]:
        """The one that worked here last comes first."""
        query = f"""
            SELECT steps.id, session FROM steps INDEXED BY steps_of_tools CROSS JOIN calls ON calls.step = steps.id
            WHERE root = ? AND author != 'outside' AND {_IS_WORK} ORDER BY steps.id DESC
        """
        # An open cursor would hold this connection to the store as it was.
        with contextlib.ExitStack() as stack:
            cursors = [
                stack.enter_context(contextlib.closing(self._store.sql.execute(query, (os.fsencode(root),))))
                for root in self._timeline.roots_here()
            ]
            seen = set()
            for _, session in merge(*cursors, reverse=True):
                if session not in seen:
                    seen.add(session)
                    yield session

    def _latest_of_path(self, path: str) -> _Found | None:
        query = f"""
            SELECT changes.step, prompt, session FROM changes CROSS JOIN calls ON calls.step = changes.step
            CROSS JOIN steps ON steps.id = changes.step WHERE {WITHIN} AND {_IS_WORK} AND {_NOT_UNDONE}
        """
        found = [
            _Found(step, prompt)
            for step, prompt, session in self._store.sql.execute(query, within(path))
            if prompt not in self._given and (self._timeline.session in ("", session) or prompt in self._inherited)
        ]
        return max(found, default=None)


def steps_of(store: Store, prompts: list[str]) -> list[Step]:
    """Oldest first."""
    clauses = f"WHERE id IN (SELECT step FROM {_CALLS} WHERE prompt = ? AND {_IS_WORK})"
    steps = {step.id: step for prompt in prompts for step in select_steps(store, clauses, prompt)}
    return [steps[number] for number in sorted(steps)]


def work_of(store: Store, prompts: list[str], undone: bool = False) -> list[PromptStep]:
    """Their changes that stand, or else those that have been undone."""
    work = []
    for step in steps_of(store, prompts):
        marked = {
            os.fsdecode(path) for (path,) in store.sql.execute("SELECT path FROM undone WHERE step = ?", (step.id,))
        }
        if changes := [change for change in changes_of(store, step.id) if (change.path in marked) == undone]:
            work.append(PromptStep(step, changes))
    return work


def calls_of(work: list[PromptStep], prompts: list[str]) -> list[Call]:
    """One for each of the prompts that had a part in it."""
    return list({call.prompt: call for step, _ in work for call in step.calls if call.prompt in prompts}.values())
