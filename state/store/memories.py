"""Saves memories. Each row holds what changed since its parent, and none is ever altered.

So a cursor outlives the daemon, a fork or a jump in the session goes back to an earlier one, and a request that timed
out can be made again.
"""

import json
from typing import Any, NamedTuple

import msgspec

from .database import PAGE, Store
from .eviction import make_room
from .memory import MEMORY_VERSION, Memory

_LONGEST_CHAIN = 500
_WHOLE_ROWS_KEPT = 4
_CHAIN = """
    WITH RECURSIVE chain (id, parent, memory) AS (
        SELECT id, parent, memory FROM memories WHERE id = ?
        UNION ALL
        SELECT older.id, older.parent, older.memory FROM memories AS older JOIN chain ON older.id = chain.parent
    ) SELECT parent, memory FROM chain
"""


class Saved(NamedTuple):
    memory: Memory
    id: int = 0
    # The rows that it takes to read it. 0 if it is not in the store.
    chain: int = 0

    def followed_by(self, memory: Memory, id: int) -> "Saved":
        return Saved(memory, id, self.chain % _LONGEST_CHAIN + 1)


def cursor_ids(cursor: str | None) -> list[int]:
    """Its row, then the one before: a daemon that is killed just after its reply may not have saved the first."""
    parts = (cursor or "").split(".")
    return [int(part) for part in parts if part.isdecimal() and int(part) < 1 << 63]


def next_cursor(id: int, previous: str | None) -> str:
    return ".".join(map(str, [id, *cursor_ids(previous)[:1]]))


def load_memory(store: Store, id: int) -> Saved | None:
    rows = store.sql.execute(_CHAIN, (id,)).fetchall()
    if not rows or rows[-1][0] is not None:
        return None
    fields: dict[str, Any] = {}
    try:
        for _, text in reversed(rows):
            _apply(fields, json.loads(text))
        memory = msgspec.convert(fields, Memory)
    except ValueError:
        return None
    return Saved(memory, id, len(rows)) if memory.version == MEMORY_VERSION else None


def latest_memory(store: Store, session: str, agent: str | None = None) -> Saved | None:
    query = "SELECT id FROM memories WHERE session = ?1 AND (?2 IS NULL OR agent = ?2) ORDER BY id DESC LIMIT 1"
    row = store.sql.execute(query, (session, agent)).fetchone()
    return load_memory(store, row[0]) if row else None


def save_memory(store: Store, session: str, agent: str, previous: Saved, saved: Saved) -> None:
    """The caller commits."""
    make_room(store, PAGE)
    store.begin()
    is_whole = saved.chain == 1 or not store.number("SELECT count(*) FROM memories WHERE id = ?", previous.id)
    # Not msgspec's encoder, which refuses the surrogates in names that are not UTF-8.
    text = json.dumps(msgspec.to_builtins(saved.memory if is_whole else _difference(previous.memory, saved.memory)))
    store.spare -= len(text)
    row = saved.id, None if is_whole else previous.id, session, agent, text
    store.sql.execute("INSERT OR REPLACE INTO memories VALUES (?, ?, ?, ?, ?)", row)
    if is_whole:
        oldest = "SELECT id FROM memories WHERE session = ?1 AND parent IS NULL ORDER BY id DESC LIMIT 1 OFFSET ?2"
        store.sql.execute(f"DELETE FROM memories WHERE session = ?1 AND id < ({oldest})", (session, _WHOLE_ROWS_KEPT))


def _difference(old: Memory, new: Memory) -> dict[str, Any]:
    """Of a table, only the entries that changed, with None for one that went."""
    difference = {}
    for name, was, now in zip(Memory.__struct_fields__, *map(msgspec.structs.astuple, (old, new)), strict=True):
        if was == now:
            continue
        if isinstance(now, dict):
            changed = {key: value for key, value in now.items() if was.get(key) is not value}
            difference[name] = dict.fromkeys(was.keys() - now.keys()) | changed
        else:
            difference[name] = now
    return difference


def _apply(fields: dict[str, Any], difference: dict[str, Any]) -> None:
    for name, value in difference.items():
        if not isinstance(value, dict):
            fields[name] = value
            continue
        table = fields.setdefault(name, {})
        for key, entry in value.items():
            if entry is None:
                table.pop(key, None)
            else:
                table[key] = entry
