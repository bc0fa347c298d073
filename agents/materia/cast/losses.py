"""Says what uncommitted work of others a cast has taken away, and how to get it back."""

import os
import shlex

from ....state.base.paths import typed_command
from ....state.base.text import capped_list, safe_line
from ....state.store.disk import read_from_disk
from .vcs import Checkpointer
from .work import CastWork

_MOST_LINES = 10


def forget_committed(work: CastWork, checkpointer: Checkpointer) -> None:
    """Without a .git the record takes every file for uncommitted, also those that jj holds."""
    inside = [path for path in work.losses if not path.startswith("../")]
    for path, entry in checkpointer.committed(inside).items() if inside else ():
        if entry.blob == work.losses[path].content:
            del work.losses[path]


def loss_lines(work: CastWork, root: str) -> list[str]:
    """Of the files that have not been put back."""
    by_command: dict[str | None, list[str]] = {}
    for path, loss in sorted(work.losses.items()):
        file = os.path.normpath(os.path.join(root, path))
        if read_from_disk(file).version.content != loss.content:
            argument = "" if loss.is_loss_step else f" {shlex.quote(file)}"
            command = None if loss.step is None else f"{typed_command()} restore --before {loss.step}{argument}"
            by_command.setdefault(command, []).append(path)
    lines = [
        f"Uncommitted work was discarded during the cast: {capped_list(paths, cap=20)}\n  "
        + (f"To put it back: {safe_line(command)}" if command else "It was not kept, and cannot be restored.")
        for command, paths in by_command.items()
    ]
    more = [f"There were more losses. `{typed_command()} timeline` lists them."] if len(lines) > _MOST_LINES else []
    return lines[:_MOST_LINES] + more
