"""Each tree's uncommitted files as they stood when it was last recorded."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from .database import Store
from .records import Version
from .steps import decode_version, encode_version

# Git has never answered for the tree.
UNKNOWN_HEAD = ""


class Mark(NamedTuple):
    """How far a tree's record has come."""

    looked_at: int
    # The first look. Nothing is known of the time before it.
    since: int
    head: str | None


def read_mark(store: Store, root: str) -> Mark | None:
    row = store.sql.execute("SELECT looked_at, since, head FROM trees WHERE root = ?", (os.fsencode(root),)).fetchone()
    return Mark(*row) if row else None


def read_files(store: Store, root: str) -> dict[str, Version]:
    """By their paths from the root."""
    rows = store.sql.execute("SELECT path, version FROM files WHERE root = ?", (os.fsencode(root),))
    return {os.fsdecode(path): decode_version(version) for path, version in rows}


def write_baseline(store: Store, root: str, mark: Mark, updates: Mapping[str, Version]) -> None:
    """A committed version takes its file off the list. The caller commits."""
    key = os.fsencode(root)
    store.begin()
    store.sql.execute("INSERT OR REPLACE INTO trees VALUES (?, ?, ?, ?)", (key, *mark))
    for path, version in updates.items():
        if version.committed:
            store.sql.execute("DELETE FROM files WHERE root = ? AND path = ?", (key, os.fsencode(path)))
        else:
            row = key, os.fsencode(path), version.content, version.staged, encode_version(version)
            store.sql.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)


def clear_files(store: Store, root: str) -> None:
    store.begin()
    store.sql.execute("DELETE FROM files WHERE root = ?", (os.fsencode(root),))
