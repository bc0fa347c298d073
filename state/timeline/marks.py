"""Which changes have been taken back, and which files of a restore, undo or redo are still to be written."""

import json
import os
from collections.abc import Iterable

from ..store.database import Store
from ..store.steps import changes_of, select_steps
from .working_tree import read_in_tree, remove_temporary


def mark_undone(store: Store, path: str, steps: Iterable[int], undone_by: int, batch: int) -> None:
    rows = ((undone_by, batch, step, os.fsencode(path)) for step in steps)
    store.sql.executemany(
        "INSERT OR REPLACE INTO undone SELECT step, path, ?, ? FROM changes WHERE step = ? AND path = ?", rows
    )


def mark_redone(store: Store, path: str, steps: Iterable[int]) -> None:
    store.sql.executemany("DELETE FROM undone WHERE step = ? AND path = ?", ((s, os.fsencode(path)) for s in steps))


def mark_passed(store: Store, path: str, steps: Iterable[int], prompts: list[str]) -> None:
    rows = ((prompt, step, os.fsencode(path)) for step in steps for prompt in prompts)
    store.sql.executemany(
        "INSERT OR IGNORE INTO passed SELECT step, path, ? FROM changes WHERE step = ? AND path = ?", rows
    )


def mark_unfinished(store: Store, step: int, path: str, batch: int, reverses: list[int]) -> None:
    store.sql.execute(
        "INSERT INTO unfinished VALUES (?, ?, ?, ?)", (step, os.fsencode(path), batch, json.dumps(reverses))
    )


def settle(store: Store, all_written: bool = False) -> None:
    """Makes the unfinished steps say what really happened. Only for the holder of the lock."""
    numbers = [step for (step,) in store.sql.execute("SELECT DISTINCT step FROM unfinished")]
    if not numbers:
        return
    with store.writing():
        for number in numbers:
            _settle_step(store, number, all_written)
        store.sql.execute("DELETE FROM unfinished")


def _settle_step(store: Store, number: int, all_written: bool) -> None:
    rows = store.sql.execute("SELECT path, batch, reverses FROM unfinished WHERE step = ?", (number,))
    intents = {os.fsdecode(path): (batch, json.loads(reverses)) for path, batch, reverses in rows}
    for step in select_steps(store, "WHERE id = ?", number):
        for change in changes_of(store, number):
            batch, reverses = intents[change.path]
            if not all_written:
                remove_temporary(os.path.dirname(change.path))
                now = read_in_tree(step.root, change.path).version
                if now.same_as(change.before) and now.mode == change.before.mode:
                    key = number, os.fsencode(change.path)
                    store.sql.execute("DELETE FROM changes WHERE step = ? AND path = ?", key)
                    continue
            if step.kind == "undo":
                mark_undone(store, change.path, reverses, number, batch)
            else:
                mark_redone(store, change.path, reverses)
    if not store.number("SELECT count(*) FROM changes WHERE step = ?", number):
        store.sql.execute("DELETE FROM calls WHERE step = ?", (number,))
        store.sql.execute("DELETE FROM steps WHERE id = ?", (number,))
