"""Whether a tree is watched, and if not, why and when to try again."""

import time

from ..log import log
from ..watching.watcher import Unwatchable, Watcher

_RETRY_AFTER = 300.0


class WatchState:
    def __init__(self, root: str, watcher: Watcher | None) -> None:
        self.watcher = watcher
        self.is_on = False
        self.why_not: Unwatchable | None = None
        self._root = root
        self._retry_at = 0.0

    @property
    def may_retry(self) -> bool:
        return time.monotonic() >= self._retry_at

    @property
    def should_start(self) -> bool:
        return self.watcher is not None and not self.is_on and self.may_retry

    def started(self) -> None:
        self.is_on, self.why_not = True, None

    def gave_up(self, reason: Unwatchable) -> None:
        self._retry_at = time.monotonic() + _RETRY_AFTER
        if str(self.why_not) != str(reason):
            log.warning("Not watching {!r}: {}", self._root, reason)
        self.why_not = reason.with_traceback(None)

    def retry_now(self) -> None:
        self._retry_at = 0.0
