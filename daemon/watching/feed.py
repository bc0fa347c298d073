"""One stream of events, the repositories that it serves, and the cookie that shows how far it has come."""

import asyncio
import contextlib
import itertools
import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...state.base.paths import is_within
from .streams import Stream, StreamEvent, open_stream
from .watcher import Sink, Unwatchable
from .witnesses import GitWitnesses

_COOKIE_TIMEOUT = 1.0
_MOST_COOKIES_MISSED = 2
# Watchman's prefix, which the git watchers of VS Code and others pass over.
_COOKIE_PREFIX = ".watchman-cookie-pi-lookout"
_cookie_numbers = itertools.count()


class Covered(NamedTuple):
    root: str
    git_dir: str
    sink: Sink
    witnesses: GitWitnesses


class Feed:
    def __init__(self, tops: list[str], deliver: Callable[[StreamEvent], None]) -> None:
        """Raises Unwatchable."""
        self.covered: list[Covered] = []
        # Why its events can no longer be trusted.
        self.failure: Unwatchable | None = None
        self._tops = tops
        self._deliver = deliver
        self._loop = asyncio.get_running_loop()
        self._cookies: dict[str, asyncio.Future[None]] = {}
        self._cookies_missed = 0
        self._may_have_lost_folders = False
        self._stream: Stream | None = None
        self._open()

    def _open(self) -> None:
        self._stream = open_stream(self._tops, partial(self._loop.call_soon_threadsafe, self._receive))

    def reaches(self, path: str) -> bool:
        return any(is_within(path, top) for top in self._tops)

    def _receive(self, changes: list[StreamEvent] | None) -> None:
        stream = self._stream
        if not stream:
            return
        if changes is None:
            self.lose_events()
        for change in changes or ():
            if cookie := self._cookies.pop(change.path, None):
                self._cookies_missed = 0
                cookie.set_result(None)
            if change.is_folder and stream.loses_folders and "/.git/objects/" not in change.path:
                self._may_have_lost_folders = True
            for covered in self.covered:
                covered.witnesses.heard(change.path)
            self._deliver(change)

    def lose_events(self) -> None:
        # The cookies may be among them, and a look at everything needs none.
        while self._cookies:
            self._cookies.popitem()[1].set_result(None)
        for covered in self.covered:
            covered.witnesses.renew()
            covered.sink.events_lost()

    async def catch_up(self, asked: list[Covered]) -> None:
        """Waits for the events so far. If they do not all come, the trees are told so."""
        if not self.covered:
            return
        overdue = [covered.witnesses.unheard() for covered in asked]
        try:
            await self._await_cookie()
            if self._may_have_lost_folders and self._stream:
                self._may_have_lost_folders = False
                self.close()
                self._open()
                self.lose_events()
        except Unwatchable as reason:
            self.failure = reason
            self.lose_events()
        # The cookie has overtaken the event of a git command, and so perhaps any other.
        if any(files and files & covered.witnesses.unheard() for files, covered in zip(overdue, asked, strict=True)):
            self.lose_events()

    async def _await_cookie(self) -> None:
        git_dir = self.covered[0].git_dir
        path = f"{git_dir}/{_COOKIE_PREFIX}-{os.getpid()}-{next(_cookie_numbers)}"
        try:
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        except (FileNotFoundError, NotADirectoryError):  # The repository has gone, as its tree will find.
            return self._miss_cookie()
        except OSError as error:
            cause = f"The watcher needs to write a file in {git_dir}, and cannot: {error.strerror}."
            raise Unwatchable(cause, "Make that folder writable.") from error
        heard = self._cookies[path] = self._loop.create_future()
        try:
            await asyncio.wait([heard], timeout=_COOKIE_TIMEOUT)
        finally:
            self._cookies.pop(path, None)
            with contextlib.suppress(OSError):
                os.unlink(path)
        return None if heard.done() else self._miss_cookie()

    def _miss_cookie(self) -> None:
        self._cookies_missed += 1
        if self._cookies_missed >= _MOST_COOKIES_MISSED:
            raise Unwatchable("The system does not report changes there in time.", "Wait until the disk is less busy.")
        self.lose_events()

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None
