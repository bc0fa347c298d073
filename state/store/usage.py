"""How much the store holds, and may hold."""

from typing import Any

from .database import size_on_disk, store_file
from .policy import load_policy


def store_usage() -> dict[str, Any]:
    """As `status --json` prints it."""
    policy = load_policy()
    return {"store": store_file(), "bytes": size_on_disk(), "max_bytes": policy.limit, "days": policy.days}
