"""Gets a folder's state for a command: from the daemon, or directly if none can be had."""

import os
import sys

from ..state import client
from ..state.base.errors import LookoutError


def existing_folder(folder: str) -> str:
    if not os.path.isdir(folder):
        raise LookoutError(f"{folder} is not a folder.")
    return os.path.abspath(folder)


def sync_directly(request: dict) -> dict:
    import json

    from ..daemon.one_shot import answer_once

    return json.loads(answer_once(json.dumps({"wait": client.WAIT} | request).encode()))


def sync(folder: str, detail: bool = False) -> dict:
    """The reply to a sync, with its `source`."""
    request = {"op": "sync", "cwd": existing_folder(folder), "inline": True, "detail": detail}
    try:
        return client.ask(request) | {"source": "daemon"}
    except (LookoutError, OSError) as error:
        warn(f"{error} Asking git directly.")
        return sync_directly(request) | {"source": "direct"}


def warn(message: str) -> None:
    from ..state.base.text import safe_text

    print(f"pi-lookout: {safe_text(message)}", file=sys.stderr)


def troubles(state: dict) -> list[str]:
    """What kept the state from being whole."""
    unknown = [repo for repo in state["repos"] if "error" in repo]
    return [f"{repo['root']}: {repo['cause']}\n{repo['remedy']}" for repo in unknown] + state["problems"]


def report_trouble(state: dict) -> int:
    """Returns the exit status."""
    for message in troubles(state):
        warn(message)
    return 1 if any("error" in repo for repo in state["repos"]) else 0
