"""Reading the files that users write, and replacing and locking our own."""

import contextlib
import fcntl
import os
import stat

from .errors import LookoutError

USER_FILE_LIMIT = 1024 * 1024


def read_user_file(path: str, limit: int = USER_FILE_LIMIT) -> bytes | None:
    """The bytes of a settings or rules file, or None if there is none. A FIFO or a huge file is refused unread."""
    try:
        info = os.stat(path)
        if not stat.S_ISREG(info.st_mode):
            raise LookoutError(f"{path} is not a regular file.")
        if info.st_size > limit:
            raise LookoutError(f"{path} is larger than the limit of {limit // 1024} KB.")
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise LookoutError(f"{path} cannot be read: {error.strerror}.") from error


def replace_file(path: str, content: bytes, mode: int = 0o600) -> None:
    """A reader sees the old content or the new, never a part."""
    temporary = f"{path}.{os.getpid()}.tmp"
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(content)
        os.replace(temporary, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def try_lock(descriptor: int, kind: int) -> bool:
    """Takes an flock of this kind if it is free."""
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
