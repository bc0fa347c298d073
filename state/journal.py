"""A conversation's memory: tables of what it has seen and been told, named by the cursor that Pi's session keeps.

Each change appends a record `[id, parent id, time, changes]` to a file, and no record is ever altered. So a cursor
outlives the daemon, a fork or /tree goes back to an earlier one, and a request that timed out can be made again.
"""

import contextlib
import json
import os
import re
import time
from collections import defaultdict
from functools import cache
from hashlib import sha256
from typing import Any

from .base.paths import state_dir

# A file is begun afresh when its changes have outgrown its first, whole record by this much.
_FILE_GROWTH = 512 * 1024
_CURSOR = re.compile(r"([0-9a-f]{16})/(\d+):([0-9a-f]+)")
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

Table = dict[str, Any]


@cache
def journals_dir() -> str:
    return state_dir("conversations")


def session_name(session: str) -> str:
    return sha256(session.encode(errors="replace")).hexdigest()[:16]


def _file_numbers(name: str) -> list[int]:
    try:
        return sorted(int(file) for file in os.listdir(f"{journals_dir()}/{name}") if file.isdigit())
    except OSError:
        return []


class Memory:
    """Read `tables` freely, and change them only through `set`."""

    def __init__(self, session: str) -> None:
        self.tables: defaultdict[str, Table] = defaultdict(dict)
        self.cursor: str | None = None
        # When the tables were last compared with the disk.
        self.time_ns = time.time_ns()
        self._name = session_name(session)
        self._changes: defaultdict[str, Table] = defaultdict(dict)
        self._file: str | None = None
        self._room = 0
        self._forked = False

    def set(self, table: str, key: str, value: Any) -> None:
        """None removes the key."""
        if self.tables[table].get(key) != value:
            _put(self.tables[table], key, value)
            self._changes[table][key] = value

    def take(self, table: str) -> Table:
        """Empties a table, and returns what it held."""
        content = self.tables.pop(table, {})
        if content:
            self._changes[table].update(dict.fromkeys(content))
        return content

    def save(self) -> str | None:
        """Returns the cursor. If the disk is full it holds only while this object lives."""
        if not (self._changes or self._forked):
            return self.cursor
        record_id = os.urandom(6).hex()
        try:
            if not (self._file and self.cursor and self._room > 0 and self._append(self._file, record_id)):
                self._begin_file(record_id)
        except OSError:
            self._file = None
        self._changes.clear()
        self._forked = False
        self.cursor = f"{self._file or 'unsaved'}:{record_id}"
        return self.cursor

    def _append(self, file: str, record_id: str) -> bool:
        parent = (self.cursor or "").rpartition(":")[2]
        try:
            self._room -= _write(file, os.O_APPEND, [record_id, parent, self.time_ns, self._changes])
        except FileNotFoundError:
            return False
        return True

    def _begin_file(self, record_id: str) -> None:
        state_dir("conversations", self._name)
        numbers = _file_numbers(self._name)
        self._file = f"{self._name}/{max(numbers, default=0) + 1}"
        size = _write(self._file, os.O_APPEND | os.O_CREAT, [record_id, None, self.time_ns, self.tables])
        self._room = size + _FILE_GROWTH
        for number in numbers[:-1]:
            os.unlink(f"{journals_dir()}/{self._name}/{number}")

    @classmethod
    def load(cls, session: str, cursor: str | None) -> "Memory":
        """An unknown or expired cursor gives an empty memory."""
        memory = cls(session)
        if found := _CURSOR.fullmatch(cursor or ""):
            memory._replay(f"{found[1]}/{found[2]}", found[3])
        return memory

    @classmethod
    def latest(cls, session: str) -> "Memory":
        memory = cls(session)
        if numbers := _file_numbers(memory._name):
            memory._replay(f"{memory._name}/{numbers[-1]}", None)
        return memory

    def _replay(self, file: str, record_id: str | None) -> None:
        records, size = {}, 0
        with contextlib.suppress(OSError), open(f"{journals_dir()}/{file}", "rb") as lines:
            for line in lines:
                size += len(line)
                with contextlib.suppress(ValueError, TypeError):
                    identifier, parent, time_ns, changes = json.loads(line)
                    records[identifier] = parent, time_ns, changes, len(line)
        last = link = record_id or next(reversed(records), None)
        chain = []
        while link in records:
            chain.append(records.pop(link))
            link = chain[-1][0]
        if link is not None or not chain:
            return
        for _, self.time_ns, changes, _ in reversed(chain):
            for table, entries in changes.items():
                for key, value in entries.items():
                    _put(self.tables[table], key, value)
        self.cursor = f"{file}:{last}"
        # A fork leaves its parent's file alone, and begins its own at once: the commit guard looks there.
        self._forked = not file.startswith(self._name)
        if not self._forked:
            self._file, self._room = file, 2 * chain[-1][3] + _FILE_GROWTH - size


def _put(table: Table, key: str, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


def _write(file: str, flags: int, record: list[Any]) -> int:
    # The newline comes first, so that a record cut short by a full disk does not spoil the next.
    data = f"\n{_encode(record)}".encode()
    descriptor = os.open(f"{journals_dir()}/{file}", os.O_WRONLY | flags, 0o600)
    try:
        if os.write(descriptor, data) < len(data):
            raise OSError("short write")
    finally:
        os.close(descriptor)
    return len(data)
