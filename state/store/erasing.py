"""Erases what the store holds of some paths or of all, down to the bytes of its files."""

import contextlib
import glob
import os

from ..base.errors import LookoutError
from .contents import compress, read_content
from .database import Store, store_file
from .eviction import remove_contents
from .presences import read_presences, remove_presence
from .ranges import WITHIN, within
from .records import Version
from .steps import decode_version

_BLANK = "prompt_text = x'', subject = x''"
# A file's path from its root, made absolute. SQLite joins bytes as text.
_STANDING = "(SELECT CAST(root || '/' || path AS BLOB) AS path, version FROM files)"


def _named_by(version: Version) -> set[str]:
    return {version.content, version.staged, version.inherited, version.base}


def _contents_of(store: Store, path: str) -> set[str]:
    """With the contents that they are differences from, which hold most of their text."""
    named = {content for (content,) in store.sql.execute(f"SELECT id FROM contents WHERE {WITHIN}", within(path))}
    for source in ("before, after FROM changes", f"version FROM {_STANDING}"):
        for row in store.sql.execute(f"SELECT {source} WHERE {WITHIN}", within(path)):
            named.update(*(_named_by(decode_version(version)) for version in row))
    rows = (store.sql.execute("SELECT id, base FROM contents WHERE id = ?", (id,)).fetchone() for id in named)
    return {content for row in filter(None, rows) for content in row if content}


def _make_whole(store: Store, doomed: set[str]) -> None:
    """Other paths' contents must outlive their bases."""
    for content, base, blob in store.sql.execute("SELECT id, base, blob FROM contents WHERE base NOT NULL").fetchall():
        if base in doomed and content not in doomed and (data := read_content(store, content)) is not None:
            whole = compress(data)
            store.sql.execute("UPDATE blobs SET data = ? WHERE id = ?", (whole, blob))
            store.sql.execute("UPDATE contents SET base = NULL, stored_size = ? WHERE id = ?", (len(whole), content))


def _blank_calls(store: Store, path: str) -> None:
    """A command or a prompt may spell out what it wrote. Both are repeated in other steps."""
    own = f"FROM calls WHERE step IN (SELECT step FROM changes WHERE {WITHIN})"
    store.sql.execute(f"UPDATE calls SET {_BLANK} WHERE (prompt, id) IN (SELECT prompt, id {own})", within(path))
    store.sql.execute(f"UPDATE calls SET prompt_text = x'' WHERE prompt IN (SELECT prompt {own})", within(path))


def _drop_finished_claims(store: Store) -> None:
    for agent, presence in read_presences(store).items():
        if not presence.is_alive:
            remove_presence(store, agent)


def _scrub(store: Store) -> None:
    """Deleted rows stay in free pages, in the gaps of used ones, and in the log."""
    store.sql.execute("VACUUM")
    is_busy = store.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    if is_busy:
        cause = "Another process is reading the store, so its log may still hold what was to be erased."
        raise LookoutError(cause, "Run the same command again.", "store busy")


def erase_paths(store: Store, paths: list[str]) -> int:
    """Returns how many contents went. The steps stay, with the files' names."""
    with store.writing():
        doomed = set().union(*(_contents_of(store, path) for path in paths))
        _make_whole(store, doomed)
        for path in paths:
            _blank_calls(store, path)
        _drop_finished_claims(store)
        remove_contents(store, doomed)
    _scrub(store)
    return len(doomed)


def erase_all(store: Store) -> int:
    with store.writing():
        count = store.sql.execute("DELETE FROM contents").rowcount
        store.sql.execute("DELETE FROM blobs")
        store.sql.execute(f"UPDATE calls SET {_BLANK}")
        _drop_finished_claims(store)
        remove_contents(store, ())
    _scrub(store)
    return count


def damaged_files() -> list[str]:
    """Those that were set aside."""
    return sorted(glob.glob(f"{glob.escape(store_file())}.damaged-*"))


def erase_damaged() -> None:
    for file in damaged_files():
        with contextlib.suppress(FileNotFoundError):
            os.unlink(file)
