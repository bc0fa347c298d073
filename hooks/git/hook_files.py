"""Our hook files, in slots that were empty."""

import glob
import os
import stat

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file, replace_file
from . import scripts


def content(path: str) -> bytes:
    """Nothing for a hook that is absent, unreadable or a large program."""
    try:
        return read_user_file(path) or b""
    except LookoutError:
        return b""


def is_ours(path: str) -> bool:
    return not os.path.islink(path) and bool(scripts.BLOCK.search(content(path)))


def is_current(path: str, event: str) -> bool:
    return scripts.block(event) in content(path) and os.access(path, os.X_OK)


def fill(slot: str, event: str) -> None:
    os.makedirs(os.path.dirname(slot), exist_ok=True)
    replace_file(slot, scripts.SHEBANG + scripts.block(event), 0o755)


def renew(path: str, event: str) -> None:
    replace_file(path, scripts.BLOCK.sub(lambda _: scripts.block(event), content(path)), 0o755)


def ours_in(git_dir: str, event: str) -> list[str]:
    """With those that a hook manager has renamed, to `pre-commit.legacy` or `pre-commit.old`."""
    folder = os.path.join(git_dir, "hooks")
    return [] if os.path.islink(folder) else list(filter(is_ours, glob.glob(f"{glob.escape(folder)}/{event}*")))


def remove(path: str) -> None:
    rest = scripts.BLOCK.sub(b"", content(path))
    if rest.strip() == scripts.SHEBANG.strip():
        os.unlink(path)
    else:
        replace_file(path, rest, stat.S_IMODE(os.stat(path).st_mode))
