"""What we keep for one animate file: its threads, its lock, and the file as the maintainer last saw it."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterator

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file, replace_file, try_lock
from ...state.base.text import capped_list, safe_line

FILE_LIMIT = 16 * 1024 * 1024
_SUFFIX = ".jsonl"
_IGNORE = "# To commit these transcripts, add the line !*.jsonl\n*\n"


class Threads:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        for parent, folders, files in os.walk(folder):
            for path in (os.path.join(parent, name) for name in folders + files):
                if os.path.islink(path):
                    raise LookoutError(f"{safe_line(path)} is a link, which a thread's folder may not hold. Remove it.")

    def transcript(self, thread: str) -> str:
        return os.path.join(self._folder, thread + _SUFFIX)

    def require(self, thread: str) -> None:
        if thread.startswith(".") or set(thread) & set("/\\\0"):
            raise LookoutError(f"{safe_line(thread)} is not a thread id. Give the first line of an earlier reply.")
        if not os.path.isfile(self.transcript(thread)):
            names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
            known = sorted((name.removesuffix(_SUFFIX) for name in names if name.endswith(_SUFFIX)), reverse=True)
            others = f" Its threads: {capped_list(known)}." if known else ""
            raise LookoutError(f"This file has no thread {safe_line(thread)}.{others} Leave it out to start a new one.")

    def start(self) -> str:
        """Pi accepts an empty transcript, so the thread can be continued even if Pi never starts."""
        thread = f"{time.strftime('%Y%m%d')}-{os.urandom(4).hex()}"
        os.close(os.open(self.transcript(thread), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        return thread

    @contextlib.contextmanager
    def turn(self, on_wait: Callable[[], object]) -> Iterator[None]:
        """Waits for other calls on this file. The lock lies beside it, so that every process finds the same one."""
        os.makedirs(self._folder, exist_ok=True)
        with contextlib.suppress(FileExistsError), open(os.path.join(self._folder, ".gitignore"), "x") as ignore:
            ignore.write(_IGNORE)
        # Not filelock: importing it takes longer than all the rest of our part in a call.
        with open(os.path.join(self._folder, ".lock"), "ab") as lock:
            if not try_lock(lock.fileno(), fcntl.LOCK_EX):
                on_wait()
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _copies(self, thread: str) -> list[str]:
        return [os.path.join(self._folder, ".seen", name) for name in (thread, ".latest")]

    def last_seen(self, thread: str) -> bytes | None:
        """A continued thread remembers the file as that thread left it, and a new one as the latest did."""
        copy = next(filter(os.path.exists, self._copies(thread)), None)
        return None if copy is None else read_user_file(copy, FILE_LIMIT)

    def forget_copies(self) -> None:
        shutil.rmtree(os.path.join(self._folder, ".seen"), ignore_errors=True)

    def mark_seen(self, thread: str, content: bytes) -> None:
        for copy in self._copies(thread):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            replace_file(copy, content)
