"""File contents by id, compressed. A large one is kept as its difference from an earlier version."""

import os
import time
from typing import NamedTuple

import zstandard

from .database import Store
from .eviction import make_room
from .records import content_id

_SMALLEST_AS_DIFFERENCE = 16 << 10
# Past this, zstd's quick levels no longer find the base's text.
_LARGEST_AS_DIFFERENCE = 2 << 20
_ROW_SIZE = 400
_COMPRESSOR = zstandard.ZstdCompressor(level=1)


class _Row(NamedTuple):
    base: str | None
    blob: bytes


def _row(store: Store, content: str) -> _Row | None:
    query = "SELECT base, data FROM contents JOIN blobs ON blobs.id = blob WHERE contents.id = ?"
    found = store.sql.execute(query, (content,)).fetchone()
    return _Row(*found) if found else None


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def is_kept(store: Store, content: str) -> bool:
    return store.sql.execute("SELECT 1 FROM contents WHERE id = ?", (content,)).fetchone() is not None


def read_content(store: Store, content: str) -> bytes | None:
    """None if it was not kept, or does not come back as it went in."""
    row = _row(store, content)
    if not row:
        return None
    base = read_content(store, row.base) if row.base else None
    try:
        data = zstandard.ZstdDecompressor(_dictionary(base) if base else None).decompress(row.blob)
    except zstandard.ZstdError:
        return None
    return data if content_id(data) == content else None


def _as_difference(store: Store, data: bytes, earlier: str) -> _Row | None:
    """Against a whole content, never a chain, so that removing one costs few others."""
    row = _row(store, earlier)
    base = (row.base or earlier) if row else None
    whole = _row(store, base) if row and row.base and base else row
    if not base or not whole:
        return None
    try:
        dictionary = _dictionary(zstandard.decompress(whole.blob))
    except zstandard.ZstdError:
        return None
    blob = zstandard.ZstdCompressor(level=3, dict_data=dictionary).compress(data)
    return _Row(base, blob) if len(blob) < len(whole.blob) // 4 else None


def compress(data: bytes) -> bytes:
    """For large contents, in a thread: pass the result to `keep_content`."""
    return zstandard.compress(data, 1)


def keep_content(store: Store, content: str, data: bytes, path: str, earlier: str = "", blob: bytes = b"") -> bool:
    """Returns whether it is in the store. `earlier` is a content that it may resemble. The caller commits."""
    if not store.is_on_disk:
        return False
    store.begin()
    if is_kept(store, content):
        return True
    row = None
    if earlier and _SMALLEST_AS_DIFFERENCE <= len(data) <= _LARGEST_AS_DIFFERENCE:
        row = _as_difference(store, data, earlier)
    row = row or _Row(None, blob or _COMPRESSOR.compress(data))
    if len(row.blob) > store.largest_blob or not make_room(store, len(row.blob) + _ROW_SIZE):
        return False
    store.begin()
    if row.base and not is_kept(store, row.base):  # It has just made way.
        return keep_content(store, content, data, path)
    number = store.sql.execute("INSERT INTO blobs (data) VALUES (?)", (row.blob,)).lastrowid
    values = content, os.fsencode(path), row.base, len(row.blob), time.time_ns(), number
    store.sql.execute("INSERT OR REPLACE INTO contents VALUES (?, ?, ?, ?, ?, ?)", values)
    store.commit_if_large(len(row.blob) + _ROW_SIZE)
    return True
