"""Removes what has grown too old."""

import time

from .database import PAGE, Store
from .eviction import make_room, remove_contents, remove_steps, shrink

_DAY = 24 * 3600 * 10**9
_MEMORY_DAYS = 30
_UNUSED_CONTENTS = """
    SELECT id FROM contents WHERE kept_at < ?
    EXCEPT SELECT before_content FROM changes EXCEPT SELECT after_content FROM changes
    EXCEPT SELECT content FROM files EXCEPT SELECT staged FROM files
"""


def expire(store: Store, days: float, watched_roots: list[bytes]) -> None:
    """A file that still stands in a watched tree stays, however old it is."""
    cutoff = time.time_ns() - int(days * _DAY)
    with store.writing():
        remove_steps(store, [step for (step,) in store.sql.execute("SELECT id FROM steps WHERE time < ?", (cutoff,))])
        _expire_trees(store, cutoff, watched_roots)
        _expire_contents(store, cutoff)
        store.begin()
        idle = "SELECT session FROM memories GROUP BY session HAVING max(id) < ?"
        store.sql.execute(f"DELETE FROM memories WHERE session IN ({idle})", (time.time_ns() - _MEMORY_DAYS * _DAY,))
        # The limit may have been lowered.
        store.spare = 0
        make_room(store, PAGE)
    shrink(store)


def _expire_trees(store: Store, cutoff: int, watched_roots: list[bytes]) -> None:
    store.begin()
    for (root,) in store.sql.execute("SELECT root FROM trees WHERE looked_at < ?", (cutoff,)).fetchall():
        if root not in watched_roots:
            store.sql.execute("DELETE FROM files WHERE root = ?", (root,))
            store.sql.execute("DELETE FROM trees WHERE root = ?", (root,))


def _expire_contents(store: Store, cutoff: int) -> None:
    unused = {content for (content,) in store.sql.execute(_UNUSED_CONTENTS, (cutoff,))}
    differences = store.sql.execute("SELECT id, base FROM contents WHERE base IS NOT NULL")
    unused -= {base for content, base in differences if content not in unused}
    if unused:
        remove_contents(store, unused)


def is_overdue(store: Store, days: float) -> bool:
    """By an hour in two weeks, so that steps go in batches."""
    oldest = store.number("SELECT (SELECT time FROM steps ORDER BY id LIMIT 1)")
    return 0 < oldest < time.time_ns() - days * _DAY * 1.003
