"""Which cast is running in a working tree, and until when one that was killed ran."""

import contextlib
import fcntl
import hashlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ...state.base.errors import LookoutError
from ...state.base.files import try_lock
from ...state.base.paths import state_dir
from ..child.interrupts import uninterrupted

_PULSE_SECONDS = 0.05


def private_file(kind: str, *keys: str) -> Path:
    """A file that no repository can supply."""
    digest = hashlib.sha256(ascii(keys).encode()).hexdigest()[:32]
    return Path(state_dir("materia"), f"{digest}.{kind}")


class TreeLock(contextlib.ExitStack):
    """The kernel releases it however the process ends."""

    def __init__(self, root: str) -> None:
        super().__init__()
        path = private_file("running", root)
        self._file = self.enter_context(open(path, "ab", buffering=0))  # noqa: SIM115
        # `materia list` holds it for an instant.
        deadline = time.monotonic() + 0.3
        while not try_lock(self._file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                self.close()
                raise LookoutError(
                    f"Another cast ({path.read_text() or 'just starting'}) is already running in {root}. "
                    "Wait for it, cancel it, or use another worktree."
                )
            time.sleep(0.01)
        self._file.truncate(0)

    def name_holder(self, cast_id: str) -> None:
        self._file.write(cast_id.encode())


def running_cast(root: str) -> str | None:
    with contextlib.suppress(FileNotFoundError), open(private_file("running", root)) as file:
        return None if try_lock(file.fileno(), fcntl.LOCK_SH) else file.read()
    return None


def last_pulse(cast_folder: str) -> float:
    """When a cast that never ended was last known to run; 0 if that is unknown."""
    with contextlib.suppress(FileNotFoundError):
        return private_file("pulse", cast_folder).stat().st_mtime
    return 0


@contextlib.contextmanager
def pulsing(cast_folder: str) -> Iterator[None]:
    file = private_file("pulse", cast_folder)
    ended = threading.Event()

    def pulse() -> None:
        while not ended.wait(_PULSE_SECONDS):
            with contextlib.suppress(OSError):
                file.touch(0o600)

    thread = threading.Thread(target=pulse, daemon=True)
    with uninterrupted():  # The thread inherits the mask, which leaves the signals to the main thread.
        thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        file.unlink(missing_ok=True)
