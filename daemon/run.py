"""The daemon's life: one instance for each user, its socket, readiness, and a clean end."""

import asyncio
import contextlib
import gc
import os
import resource
import shutil
import signal
import socket
import sys
from collections.abc import Callable
from weakref import WeakSet

from ..state import instance
from ..state.base import paths
from ..state.base.errors import LookoutError
from ..state.git.runner import LOCATING_VARIABLES
from ..state.settings import DaemonSettings, load_settings
from ..state.version import VERSION
from . import upkeep
from .log import log
from .lookout import Lookout
from .server import Connection
from .stamps import stamp
from .watching.watcher import Unwatchable, Watcher

_FIRST_PASSED_DESCRIPTOR = 3


def _activated_socket() -> socket.socket | None:
    ours = os.environ.pop("LISTEN_PID", None) == str(os.getpid())
    if os.environ.pop("LISTEN_FDS", None) != "1" or not ours:
        return None
    os.set_inheritable(_FIRST_PASSED_DESCRIPTOR, False)
    return socket.socket(fileno=_FIRST_PASSED_DESCRIPTOR)


def _bind(path: str) -> socket.socket:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    os.chmod(path, 0o600)
    listener.listen(128)
    return listener


def _notify_ready() -> None:
    if address := os.environ.pop("NOTIFY_SOCKET", None):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(b"READY=1", "\0" + address[1:] if address[0] == "@" else address)


def _make_watcher() -> Watcher | None:
    try:
        settings = load_settings().daemon
    except LookoutError:  # Each workspace reports it.
        settings = DaemonSettings()
    if settings.watcher == "none":
        return None
    if settings.watcher == "auto" and sys.platform == "linux":
        from .watching.inotify import InotifyWatcher

        return InotifyWatcher(settings.max_watches)
    from .watching.portable import PortableWatcher

    return PortableWatcher()


class _LockWatch:
    """Keeps the lock file in place, and stops a daemon whose socket was cleaned away, at logout say."""

    def __init__(self, lock: instance.Lock, stop: Callable[[str], None]) -> None:
        self._lock = lock
        self._stop = stop
        self._socket_file = paths.socket_file()
        self._inode = self._socket_inode()
        self._was_cleaned = False

    def _socket_inode(self) -> int | None:
        found = stamp(self._socket_file)
        return found and found[2]

    def _is_reachable(self) -> bool:
        return self._socket_inode() == self._inode

    def check(self) -> None:
        if not self._lock.is_in_place():
            self._was_cleaned = True
            if self._is_reachable():
                with contextlib.suppress(OSError):
                    self._lock.put_back()
        # A socket alone is replaced by a socket unit, whose service then takes over.
        if self._was_cleaned and not (self._is_reachable() and self._lock.is_in_place()):
            self._stop("its runtime folder was cleaned")

    async def check_hourly(self) -> None:
        """For when there are no events."""
        while True:
            await asyncio.sleep(upkeep.HOUR)
            self.check()

    def changed(self, path: str, is_folder: bool) -> None:
        self.check()

    def folder_gone(self, prefix: str) -> None:
        self.check()

    def events_lost(self) -> None:
        self.check()


async def _serve(listener: socket.socket, states_dir: str, lock: instance.Lock) -> None:
    loop, stopping, attached = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()
    connections: WeakSet[Connection] = WeakSet()

    def stop(reason: str) -> None:
        if not stopping.is_set():
            log.info("Stopping: {}", reason)
        stopping.set()

    def connect() -> Connection:
        attached.set()
        lock_watch.check()
        connections.add(connection := Connection(lookout, stop))
        if stopping.is_set():
            connection.close()
        return connection

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, stop, number.name)
    loop.set_exception_handler(lambda _, context: log.warning("Traceback: {!r}", context))
    watcher = _make_watcher()
    lookout = Lookout(watcher, states_dir)
    lock_watch = _LockWatch(lock, stop)
    with contextlib.suppress(Unwatchable, OSError):
        if watcher:
            watcher.cover(paths.runtime_dir(), (), lock_watch)
            watcher.watch(paths.runtime_dir(), lock_watch, "")
    # Not create_unix_server: from Python 3.13 that removes the socket file, which may be systemd's.
    server = await loop.create_server(connect, sock=listener, backlog=128)
    chores = upkeep.tend_hourly(lookout), upkeep.recheck_while_attached(lookout, attached), lock_watch.check_hourly()
    chores += (lookout.conversations.tend_store(upkeep.HOUR),)
    duties = list(map(loop.create_task, chores))
    # Our async generators need no clean-up, and a sync makes a dozen.
    sys.set_asyncgen_hooks(firstiter=None, finalizer=None)
    _notify_ready()
    # Collections pause every client, and nearly all that we allocate is freed by its reference count.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    await stopping.wait()
    server.close()
    # First, or a sync in progress would report the trees that we close as unknown.
    for connection in connections:
        connection.close()
    for duty in duties:
        duty.cancel()
    # A connection is lost in the loop's next round, and writes to the store as it goes.
    await asyncio.sleep(0)
    lookout.close()
    await asyncio.sleep(0)
    if watcher:
        watcher.close()


def run_daemon(replace: bool, detached: bool) -> None:
    """Returns when the daemon has been told to stop. `detached`: whoever started it stops reading once it is up."""
    listener = _activated_socket()
    with instance.held(replace=replace or listener is not None) as lock:
        os.umask(0o077)
        os.chdir("/")
        # A request with no environment of its own must not follow the repository of whoever started the daemon.
        for name in LOCATING_VARIABLES:
            os.environ.pop(name, None)
        with contextlib.suppress(ValueError, OSError):
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (8192 if hard < 0 else min(hard, 8192), hard))
        states_dir, socket_file = os.path.join(paths.runtime_dir(), "states"), paths.socket_file()
        shutil.rmtree(states_dir, ignore_errors=True)
        bound = None
        if not listener:
            listener = _bind(socket_file)
            bound = stamp(socket_file)
        if detached:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        try:
            with contextlib.suppress(OSError):  # A full disk must not cost us the daemon.
                log.open()
            log.info("Version {} started as process {}", VERSION, os.getpid())
            asyncio.run(_serve(listener, paths.private_dir(states_dir), lock))
        finally:
            # A socket unit may have taken the path meanwhile.
            if bound and stamp(socket_file) == bound:
                os.unlink(socket_file)
