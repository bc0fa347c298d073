"""The lock that makes one daemon of many, and names its process. The kernel frees it however the daemon ends."""

import contextlib
import fcntl
import os
import signal
import socket
import time
from collections.abc import Iterator

from .base.errors import LookoutError
from .base.files import try_lock
from .base.paths import lock_file, runtime_dir, socket_file

_POLL = 0.005


class AlreadyRunning(LookoutError):
    pass


def _remind_daemon() -> bool:
    """A daemon whose lock file was cleaned away makes another when someone connects. False if none runs."""
    folder = os.open(runtime_dir(), os.O_RDONLY)
    try:
        # Asked first, because connecting to a socket unit would start one.
        if try_lock(folder, fcntl.LOCK_EX):
            return False
    finally:
        os.close(folder)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_POLL)
        connection.connect_ex(socket_file())
    return True


def holder() -> int | None:
    """The running daemon's process id."""
    for _ in range(200):
        try:
            with open(lock_file(), "rb") as file:
                if try_lock(file.fileno(), fcntl.LOCK_SH):
                    return None
                text = file.read().strip()
        except FileNotFoundError:
            if not _remind_daemon():
                return None
            text = b""
        # For an instant after the lock is taken, the file still names the daemon before.
        with contextlib.suppress(ValueError, ProcessLookupError):
            os.kill(int(text), 0)
            return int(text)
        time.sleep(_POLL)
    return None


def stop(patience: float = 3.0, only: int | None = None) -> int | None:
    """Ends the daemon, by force if it does not heed the request. Returns the process id that it had."""
    pid = holder()
    if pid is None or only not in (None, pid):
        return None
    for signal_number, seconds in ((signal.SIGTERM, patience), (signal.SIGKILL, 5.0)):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal_number)
            os.kill(pid, signal.SIGCONT)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if holder() != pid:
                return pid
            time.sleep(_POLL)
    raise LookoutError(f"The daemon, process {pid}, does not end. It may be stuck on a mount that does not answer.")


class Lock:
    """Held from `take` until the process ends or `release`."""

    def __init__(self) -> None:
        self._file = lock_file()
        self._folder = os.open(runtime_dir(), os.O_RDONLY)
        self._descriptor = os.open(self._file, os.O_RDWR | os.O_CREAT, 0o600)

    def take(self, replace: bool) -> None:
        while not try_lock(self._descriptor, fcntl.LOCK_EX):
            if replace:
                stop()
            # No holder means that someone was only looking at the lock.
            elif pid := holder():
                raise AlreadyRunning(f"The daemon is already running, as process {pid}.")
        os.pwrite(self._descriptor, _own_pid(), 0)
        # This one tells that a daemon runs when the file is gone. It also keeps systemd-tmpfiles out of the folder.
        fcntl.flock(self._folder, fcntl.LOCK_SH)

    def is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._file), os.fstat(self._descriptor))
        except OSError:
            return False

    def put_back(self) -> None:
        """For when the file is gone, as macOS clears old files out of /tmp. Raises if another daemon has made one."""
        # It gets its name only when it is locked, so nobody sees it free.
        draft = f"{self._file}.{os.getpid()}"
        descriptor = os.open(draft, os.O_RDWR | os.O_CREAT, 0o600)
        os.close(self._descriptor)
        self._descriptor = descriptor
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            os.pwrite(descriptor, _own_pid(), 0)
            os.link(draft, self._file)
        finally:
            os.unlink(draft)

    def release(self) -> None:
        os.close(self._folder)
        os.close(self._descriptor)


def _own_pid() -> bytes:
    return b"%-12d\n" % os.getpid()


@contextlib.contextmanager
def held(replace: bool) -> Iterator[Lock]:
    holder()  # A daemon whose lock file is gone must get the chance to put it back.
    lock = Lock()
    try:
        lock.take(replace)
        yield lock
    finally:
        lock.release()
