"""Keeps a file that is written without pause from filling the timeline with its versions."""

import time
from typing import NamedTuple

from ..trees.dirty_files import DirtyFile

# A file may have this many versions at once, and then one every ten seconds. Each megabyte counts as one more.
_BURST = 60
_SECONDS_FOR_ONE = 10
_MEGABYTE = 1 << 20
_PAUSE_NS = 25_000_000
_LONG_PAUSE_NS = 2_000_000_000
_MOST_REMEMBERED = 5000


class _Debt(NamedTuple):
    amount: float
    at: float


class Pacing:
    def __init__(self) -> None:
        self._debts: dict[str, _Debt] = {}

    def _debt(self, path: str) -> float:
        debt = self._debts.get(path)
        return max(debt.amount - (time.monotonic() - debt.at) / _SECONDS_FOR_ONE, 0) if debt else 0

    def _is_spent(self, path: str, size: int) -> bool:
        debt = self._debt(path)
        return debt > 0 and debt + 1 + size // _MEGABYTE > _BURST

    def charge(self, path: str, size: int) -> None:
        amount = min(self._debt(path) + 1 + size // _MEGABYTE, _BURST)
        self._debts.pop(path, None)
        self._debts[path] = _Debt(amount, time.monotonic())
        if len(self._debts) > _MOST_REMEMBERED:
            del self._debts[next(iter(self._debts))]

    def must_wait(self, path: str, file: DirtyFile) -> bool:
        """At a quiet moment, which no tool is waiting for."""
        age = time.time_ns() - file.ctime_ns
        return 0 <= age < _PAUSE_NS or (0 <= age < _LONG_PAUSE_NS and self._is_spent(path, file.size))

    def is_flood(self, path: str, file: DirtyFile, size_before: int) -> bool:
        """A large log. Copying it at each sync would slow every turn, so that waits until it rests."""
        is_growing = file.size > max(size_before, _MEGABYTE) and 0 <= time.time_ns() - file.ctime_ns < _LONG_PAUSE_NS
        return is_growing and self._is_spent(path, file.size)
