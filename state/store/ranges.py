"""Finds a path and all that is beneath it, in a way that an index can answer."""

import os

WITHIN = "(path = ? OR (path > ? AND path < ?))"


def within(path: str) -> tuple[bytes, bytes, bytes]:
    """The values for WITHIN. "0" is the character after the slash."""
    name = os.fsencode(path.rstrip("/"))
    return name, name + b"/", name + b"0"
