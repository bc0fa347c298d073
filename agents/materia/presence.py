"""Which cast is running in a working tree."""

import contextlib
import fcntl
import hashlib
import time
from pathlib import Path

from ...state.base.errors import LookoutError
from ...state.base.files import try_lock
from ...state.base.paths import state_dir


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
