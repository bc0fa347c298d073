"""What a health check finds."""

from typing import NamedTuple


class Problem(NamedTuple):
    """Neither field is escaped for a terminal."""

    text: str
    remedy: str  # The command that mends it, or what to do.
