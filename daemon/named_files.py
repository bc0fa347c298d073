"""The files that a turn's tools have named, and so are the likeliest to have changed."""

import os
from collections.abc import Iterator

from ..state.protocol import Turn
from ..state.rules.shell.places import written_paths


def named_files(turn: Turn, cwd: str) -> Iterator[str]:
    """A glob stays a pattern."""
    for tool in (*turn.tools, turn.starting):
        if tool and tool.kind == "command":
            yield from map(_with_real_folder, written_paths(tool.command, cwd))
        elif tool and tool.path:
            yield tool.path


def _with_real_folder(path: str) -> str:
    folder, name = os.path.split(os.path.normpath(path))
    return os.path.join(os.path.realpath(folder), name)
