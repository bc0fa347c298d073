"""The SQLite file: opening it, its transactions and its size. The daemon, one-shot runs and commands share it."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ..base.errors import LookoutError
from ..base.paths import state_dir

STORE_VERSION = 1
PAGE = 4096
_IN_MEMORY = ":memory:"
_SIDE_FILES = ("", "-wal", "-shm")
# The write-ahead log shares the limit with the database.
_LARGEST_RESERVE = 64 << 20


def store_file() -> str:
    return os.path.join(state_dir("timeline"), "store.sqlite")


def size_on_disk() -> int:
    total = 0
    for suffix in _SIDE_FILES:
        with contextlib.suppress(FileNotFoundError):
            total += os.path.getsize(store_file() + suffix)
    return total


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside() -> str:
    """Makes way for a new store. The damaged one is the user's data, and `sqlite3 FILE .recover` may read it."""
    aside = f"{store_file()}.damaged-{time.strftime('%Y%m%d-%H%M%S')}"
    for suffix in reversed(_SIDE_FILES):
        with contextlib.suppress(FileNotFoundError):
            os.rename(store_file() + suffix, aside + suffix)
    return aside


class Store:
    """Any method may raise sqlite3.Error."""

    def __init__(self, limit: int, patience: float = 5.0, in_memory: bool = False) -> None:
        """`limit`: the most bytes on disk. `patience`: the seconds to wait for another writer."""
        self.file = _IN_MEMORY if in_memory else store_file()
        if not in_memory and not os.path.exists(self.file):
            # SQLite gives its other files this one's mode. Closing a file that exists would drop our locks on it.
            os.close(os.open(self.file, os.O_CREAT | os.O_WRONLY, 0o600))
        self.sql = sqlite3.connect(self.file, timeout=patience, isolation_level=None)
        self.limit = 0
        # Bytes that are known to fit, so that the size need not be measured for each write.
        self.spare = 0
        self.on_begin: Callable[[], None] = lambda: None
        # Grows whenever contents may have been removed, by this process or another.
        self.erasures = 0
        # The daemon has no need to wake itself.
        self.rings = not in_memory
        self._uncommitted = 0
        try:
            self._prepare(patience)
            self.set_limit(limit)
        except BaseException:
            self.sql.close()
            raise

    @property
    def is_on_disk(self) -> bool:
        return self.file != _IN_MEMORY

    def number(self, query: str, *values: object) -> int:
        return self.sql.execute(query, values).fetchone()[0] or 0

    def _prepare(self, patience: float) -> None:
        # A kill loses nothing. A power cut may lose the last moments, and never damages the file.
        self.sql.execute("PRAGMA synchronous = NORMAL")
        # Temporary files would hold contents outside the private folder.
        self.sql.execute("PRAGMA temp_store = MEMORY")
        version = self.number("PRAGMA user_version")
        if version > STORE_VERSION:
            raise LookoutError(f"{self.file} was written by a newer pi-lookout.", "Upgrade pi-lookout.", "newer store")
        if not version:
            self.sql.execute("PRAGMA auto_vacuum = INCREMENTAL")
            self._begin_log(patience)
            with self.writing():
                if not self.number("PRAGMA user_version"):
                    self._create_tables()

    def _begin_log(self, patience: float) -> None:
        """SQLite does not wait for the lock that this change needs."""
        deadline = time.monotonic() + patience
        while True:
            try:
                self.sql.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    def _create_tables(self) -> None:
        # Not executescript, which would commit first and let another process in.
        for statement in Path(__file__).with_name("schema.sql").read_text().split(";\n"):
            self.sql.execute(statement)
        self.sql.execute(f"PRAGMA user_version = {STORE_VERSION}")

    def set_limit(self, limit: int) -> None:
        if limit != self.limit:
            self.limit, self.spare = limit, 0
            self.sql.execute(f"PRAGMA wal_autocheckpoint = {self._log_size // PAGE}")
            self.sql.execute(f"PRAGMA journal_size_limit = {self._log_size}")

    @property
    def _reserve(self) -> int:
        return min(self.limit // 2, _LARGEST_RESERVE)

    @property
    def _log_size(self) -> int:
        return min(self._reserve // 8, 4 << 20)

    @property
    def capacity(self) -> int:
        return self.limit - self._reserve

    @property
    def largest_blob(self) -> int:
        return self._reserve // 2

    @property
    def used(self) -> int:
        return (self.number("PRAGMA page_count") - self.number("PRAGMA freelist_count")) * PAGE

    def begin(self) -> None:
        """Joins the open transaction, if there is one."""
        if not self.sql.in_transaction:
            self.sql.execute("BEGIN IMMEDIATE")
            self.on_begin()

    def commit(self) -> None:
        self._uncommitted, has_written = 0, self.sql.in_transaction
        self.sql.commit()
        if has_written and self.rings:
            # Commits go to the log. The file's time lets the daemon notice them by a stat, far quicker than a query.
            with contextlib.suppress(OSError):
                os.utime(self.file, ns=(0, time.time_ns()))

    def commit_if_large(self, added: int) -> None:
        """The log cannot be emptied in the middle of a transaction."""
        self._uncommitted += added
        if self._uncommitted > self._log_size:
            self.commit()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        self.begin()
        try:
            yield
            self.commit()
        except BaseException:
            self.sql.rollback()
            raise

    def close(self) -> None:
        with contextlib.suppress(sqlite3.Error):
            self.sql.close()
