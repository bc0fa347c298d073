"""Writes and reads the steps of the timeline."""

import os
import time
from collections.abc import Iterable, Sequence

import msgspec

from .database import Store
from .eviction import make_room
from .records import PUT_BACK, Call, FileChange, Step, Version

encode_version = msgspec.msgpack.Encoder().encode
decode_version = msgspec.msgpack.Decoder(Version).decode
CHANGE_SIZE = 600
_STEP_COLUMNS = "steps.root, steps.time, steps.kind, steps.author, steps.old_head, steps.head, steps.id"
# The kinds of step in which files on disk changed.
ON_DISK = ("change", "found", *PUT_BACK)
_IS_ON_DISK = f"kind IN {ON_DISK}"


def _bytes(text: str) -> bytes:
    """A prompt or a command can hold half of a surrogate pair."""
    return text.encode(errors="replace")


def latest_time(store: Store, root: str) -> int:
    return store.number("SELECT max(time) FROM steps WHERE root = ?", os.fsencode(root))


def add_step(store: Store, step: Step, changes: Sequence[FileChange]) -> Step:
    """Sets its id and time. A tree's steps have rising times, whatever the clock does. The caller commits."""
    store.begin()
    step.time = max(step.time or time.time_ns(), latest_time(store, step.root) + 1)
    values = os.fsencode(step.root), step.time, step.kind, step.author, step.old_head, step.head
    step.id = store.sql.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0
    for call in step.calls:
        values = step.id, call.id, call.session, call.prompt, _bytes(call.prompt_text), call.tool, _bytes(call.subject)
        store.sql.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?)", values)
    store.sql.executemany("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", _change_rows(step.id, changes))
    return step


def make_room_for(store: Store, changes: int) -> None:
    """Before a transaction that adds this many, since making room may commit."""
    make_room(store, CHANGE_SIZE * (changes + 1))


def _change_rows(step: int, changes: Iterable[FileChange]) -> Iterable[tuple]:
    for change in changes:
        before, after = change.before, change.after
        yield step, os.fsencode(change.path), before.content, after.content, *map(encode_version, (before, after))


def select_steps(store: Store, clauses: str, *values: object) -> list[Step]:
    """`clauses` is the SQL after `FROM steps`."""
    rows = store.sql.execute(f"SELECT {_STEP_COLUMNS} FROM steps {clauses}", values).fetchall()
    return [
        Step(os.fsdecode(root), at, kind, author, _calls(store, id) if author != "outside" else [], old_head, head, id)
        for root, at, kind, author, old_head, head, id in rows
    ]


def _calls(store: Store, step: int) -> list[Call]:
    rows = store.sql.execute(
        "SELECT id, session, prompt, prompt_text, tool, subject FROM calls WHERE step = ?", (step,)
    )
    return [
        Call(id, session, prompt, text.decode(), tool, subject.decode())
        for id, session, prompt, text, tool, subject in rows
    ]


def steps_after(store: Store, root: str, after: int) -> list[Step]:
    """Those that changed files, oldest first."""
    return select_steps(store, f"WHERE root = ? AND time > ? AND {_IS_ON_DISK} ORDER BY time", os.fsencode(root), after)


def changes_of(store: Store, step: int) -> list[FileChange]:
    rows = store.sql.execute("SELECT path, before, after FROM changes WHERE step = ?", (step,))
    return [
        FileChange(os.fsdecode(path), decode_version(before), decode_version(after)) for path, before, after in rows
    ]


def history_of(store: Store, path: str, most: int) -> list[tuple[Step, FileChange]]:
    """The latest changes of one file on disk, newest first."""
    query = f"SELECT step, before, after FROM changes JOIN steps ON id = step WHERE path = ? AND {_IS_ON_DISK}"
    rows = store.sql.execute(f"{query} ORDER BY step DESC LIMIT ?", (os.fsencode(path), most)).fetchall()
    return [
        (select_steps(store, "WHERE id = ?", step)[0], FileChange(path, decode_version(before), decode_version(after)))
        for step, before, after in rows
    ]
