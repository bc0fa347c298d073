"""The lock that makes one daemon of many, and names its process. The kernel frees it however the daemon ends."""

import contextlib
import fcntl
import os
import signal
import time
from collections.abc import Iterator

from .base.errors import LookoutError
from .base.files import try_lock
from .base.paths import lock_file

_POLL = 0.005


class AlreadyRunning(LookoutError):
    pass


def holder() -> int | None:
    """The running daemon's process id."""
    for _ in range(200):
        try:
            with open(lock_file(), "rb") as file:
                if try_lock(file.fileno(), fcntl.LOCK_SH):
                    return None
                text = file.read().strip()
        except FileNotFoundError:
            return None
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


@contextlib.contextmanager
def held(replace: bool) -> Iterator[None]:
    descriptor = os.open(lock_file(), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        while not try_lock(descriptor, fcntl.LOCK_EX):
            if replace:
                stop()
            # No holder means that someone was only looking at the lock.
            elif pid := holder():
                raise AlreadyRunning(f"The daemon is already running, as process {pid}.")
        os.pwrite(descriptor, b"%-12d\n" % os.getpid(), 0)
        yield
    finally:
        os.close(descriptor)
