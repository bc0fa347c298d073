"""The working trees that have our git hooks. The daemon keeps them warm, and `uninstall` finds them here."""

import contextlib
import os
from hashlib import sha256

from .files import replace_file
from .paths import state_dir


def _entry(root: str) -> str:
    return os.path.join(state_dir("repositories"), sha256(os.fsencode(root)).hexdigest()[:24])


def register(root: str) -> None:
    replace_file(_entry(root), os.fsencode(root))


def unregister(root: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_entry(root))


def registered() -> list[str]:
    roots = set()
    for entry in os.scandir(state_dir("repositories")):
        with contextlib.suppress(OSError), open(entry.path, "rb") as file:
            roots.add(os.fsdecode(file.read()))
    return sorted(filter(os.path.isabs, roots))
