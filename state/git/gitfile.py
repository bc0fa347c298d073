"""A `.git` that is a file, as in a linked worktree or a submodule."""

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
