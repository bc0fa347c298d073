"""Keeps a store open. When the one on disk fails, a store in memory stands in, so that notes and guards go on."""

import asyncio
import contextlib
import os
import sqlite3
import time
from collections import deque
from collections.abc import Callable

from ...state.base.errors import LookoutError
from ...state.store.database import Store, is_damage, set_aside, store_file
from ...state.store.steps import add_step, changes_of, select_steps
from ..log import log

StoreFailure = (sqlite3.Error, LookoutError, OSError)
_LIMIT_IN_MEMORY = 32 << 20
_RETRY_AFTER = 10.0
# The daemon must answer before its clients take it for frozen. A one-shot run may have to outwait a frozen one.
_DAEMON_PATIENCE, _ONE_SHOT_PATIENCE = 1.0, 5.0
# Writing takes longer than the rest of a sync. This lets the reply reach its client first.
_WRITE_DELAY = 0.002


Write = Callable[[Store], object]


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        info = os.stat(file)
    except OSError:
        return None
    return info.st_ino, info.st_mtime_ns


class Storage:
    def __init__(self, limit: int, has_daemon: bool, on_replaced: Callable[[Store], None]) -> None:
        # For the user, while nothing can be kept or since a damaged store was set aside.
        self.problem = ""
        self._limit = limit
        self._has_daemon = has_daemon
        self._on_replaced = on_replaced
        self._damage = ""
        self._stamp: tuple[int, int] | None = None
        self._writes: deque[Write] = deque()
        self._data_version = 0
        self._retry_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self.store = self._open()

    def _open(self) -> Store:
        try:
            try:
                return self._open_on_disk()
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                self._set_aside()
                return self._open_on_disk()
        except StoreFailure as error:
            return self._open_in_memory(error)

    def _open_on_disk(self) -> Store:
        store = Store(self._limit, _DAEMON_PATIENCE if self._has_daemon else _ONE_SHOT_PATIENCE)
        store.on_begin, store.rings = self._commit_soon, not self._has_daemon
        self._stamp, self.problem = _stamp(store.file), self._damage
        return store

    def _open_in_memory(self, error: Exception) -> Store:
        cause = str(error).rstrip(".")
        if self.problem == self._damage:
            log.warning("The store failed: {}", cause)
            self.problem = f"The timeline cannot keep work for now: {cause}. Run /lookout doctor."
        self._retry_at = time.monotonic() + _RETRY_AFTER
        return Store(_LIMIT_IN_MEMORY, in_memory=True)

    def _set_aside(self) -> None:
        self._damage = f"The timeline's store was damaged, so a new one was begun. The old one is {set_aside()}."
        log.warning("{}", self._damage)

    def _replace(self, store: Store) -> None:
        old, self.store, self._data_version = self.store, store, 0
        try:
            if not old.is_on_disk:
                for step in select_steps(old, "ORDER BY id"):
                    add_step(store, step, changes_of(old, step.id))
            self._on_replaced(store)
            store.commit()
        except StoreFailure as error:
            if store.is_on_disk:
                store.close()
                self.store = old
                self._replace(self._open_in_memory(error))
        old.close()

    def recover(self, error: Exception) -> None:
        was_on_disk = self.store.is_on_disk
        with contextlib.suppress(sqlite3.Error):
            self.store.sql.rollback()
        if was_on_disk and is_damage(error):
            self.store.close()
            with contextlib.suppress(*StoreFailure):
                self._set_aside()
            self._replace(self._open())
        else:
            self._replace(self._open_in_memory(error))

    @property
    def seems_untouched(self) -> bool:
        return self.store.is_on_disk and _stamp(self.store.file) == self._stamp

    def has_news(self, limit: int) -> bool:
        """Whether another process has written since the last call. Also returns to the disk, when that works again."""
        self._limit = limit
        if not self.store.is_on_disk:
            if time.monotonic() >= self._retry_at:
                self._try_disk_again()
        elif (stamp := _stamp(self.store.file)) and self._stamp and stamp[0] == self._stamp[0]:
            self._stamp = stamp
            self.store.set_limit(limit)
        else:
            self.store.close()
            self._replace(self._open())
        self.flush()
        seen, self._data_version = self._data_version, self.store.number("PRAGMA data_version")
        self.store.erasures += seen != self._data_version
        return seen != self._data_version

    def _try_disk_again(self) -> None:
        problem, self._retry_at = self.problem, time.monotonic() + _RETRY_AFTER
        with contextlib.suppress(*StoreFailure):
            room = os.statvfs(os.path.dirname(store_file()))
            if room.f_bavail * room.f_frsize > _LIMIT_IN_MEMORY // 8:
                self._replace(self._open())
        if not self.store.is_on_disk:
            self.problem = problem

    def later(self, write: Write) -> None:
        """Writes are made in their order, an instant after the reply, or before anything reads the store."""
        self._writes.append(write)
        self._commit_soon()

    @property
    def is_behind(self) -> bool:
        return self._timer is not None

    def flush(self) -> Store:
        while self._writes:
            write = self._writes.popleft()
            try:
                write(self.store)
            except sqlite3.Error:
                self._writes.appendleft(write)  # For the store that takes this one's place.
                raise
        return self.store

    def _commit_soon(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(_WRITE_DELAY, self.commit)

    def commit(self) -> None:
        """Never raises."""
        timer = self._timer
        try:
            self.flush().commit()
        except sqlite3.Error as error:
            self.recover(error)
            self.flush().commit()
        finally:
            for due in filter(None, (timer, self._timer)):
                due.cancel()
            self._timer = None
