"""A `.git` that is a file, as in a linked worktree or a submodule."""

import contextlib
import os

from ..base.errors import LookoutError
from ..base.files import read_user_file


def named_git_dir(folder: str) -> str | None:
    """The git folder that `folder`/.git names, if it is such a file."""
    try:
        text = read_user_file(f"{folder}/.git") or b""
    except LookoutError:
        return None
    if not text.startswith(b"gitdir: ") or b"\0" in text:
        return None
    return os.path.join(folder, os.fsdecode(text.removeprefix(b"gitdir: ").rstrip(b"\r\n")))


def linked_worktrees(common_dir: str | None) -> list[str]:
    """Their roots. Each has a file that names its .git (see gitrepository-layout)."""
    roots = []
    with contextlib.suppress(OSError, LookoutError):
        for name in os.listdir(f"{common_dir}/worktrees") if common_dir else ():
            folder = f"{common_dir}/worktrees/{name}"
            if text := read_user_file(f"{folder}/gitdir"):
                roots.append(os.path.dirname(os.path.normpath(os.path.join(folder, os.fsdecode(text.rstrip(b"\r\n"))))))
    return roots
