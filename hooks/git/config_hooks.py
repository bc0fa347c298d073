"""Our entries in a repository's own git configuration. Git runs them from 2.54 on, and any git can edit them."""

import os

from ...state.git.runner import Git
from . import scripts


def _name(event: str) -> str:
    return f"pi-lookout-{event}"


def _config(git: Git, git_dir: str, *arguments: str) -> bytes:
    return git.run("/", "config", "--file", os.path.join(git_dir, "config"), *arguments)


def read(git: Git, git_dir: str) -> dict[str, bool]:
    """The events that have an entry, and whether it is the one that we would write now."""
    rows = os.fsdecode(_config(git, git_dir, "--list", "-z")).split("\0")
    values = {key: value for key, _, value in (row.partition("\n") for row in rows)}
    found = {}
    for event in scripts.EVENTS:
        entry = values.get(f"hook.{_name(event)}.command"), values.get(f"hook.{_name(event)}.event")
        if entry != (None, None):
            found[event] = entry == (scripts.config_command(event), event)
    return found


def write(git: Git, git_dir: str, event: str) -> None:
    # In this order: git dies on an event that has no command.
    _config(git, git_dir, "--replace-all", f"hook.{_name(event)}.command", scripts.config_command(event))
    _config(git, git_dir, "--replace-all", f"hook.{_name(event)}.event", event)


def remove(git: Git, git_dir: str, event: str) -> None:
    _config(git, git_dir, "--remove-section", f"hook.{_name(event)}")


def switched_off_by(git: Git, root: str, event: str) -> str | None:
    """The setting that keeps git from running our entry."""
    for key in (f"hook.{_name(event)}.enabled", f"hook.{event}.enabled"):
        if git.run(root, "config", "--type=bool", "--default=true", "--get", key).strip() == b"false":
            return key
    return None
