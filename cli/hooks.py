"""`pi-lookout hooks`."""

import argparse
import os
import sys
from typing import TypeVar

from ..hooks.git import installer, status
from ..state.base.errors import LookoutError
from ..state.base.text import safe_line, safe_text
from .actions import add_actions, add_folder
from .problems import print_problems

T = TypeVar("T")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = add_actions(
        parser,
        ("install", _install, "add our hooks, leaving all others as they are"),
        ("uninstall", _uninstall, "remove our hooks"),
        ("status", _status, "say whether our hooks run; exits 1 unless all do"),
    )
    for action in actions.values():
        add_folder(action)


def _some(results: list[T], folder: str) -> list[T]:
    if not results:
        folder = os.path.abspath(folder)
        raise LookoutError(f"{folder} is not in a git working tree and holds no checkouts.", "Name a repository.")
    return results


def _print(statuses: list[status.HooksStatus]) -> None:
    for repository in statuses:
        state = "not installed" if not repository.ways else "need attention" if repository.problems else "installed"
        print(f"{safe_line(repository.root)}: hooks {state}")
        for way in sorted(set(repository.ways.values())):
            print(f"  {way}: {', '.join(event for event in repository.ways if repository.ways[event] == way)}")
        print_problems(repository.problems)


def _install(options: argparse.Namespace) -> int:
    statuses = _some(installer.install(options.folder), options.folder)
    _print(statuses)
    return 0 if all(repository.ways for repository in statuses) else 1


def _status(options: argparse.Namespace) -> int:
    statuses = _some(status.status(options.folder), options.folder)
    _print(statuses)
    return 1 if any(repository.problems for repository in statuses) else 0


def print_removals(removals: list[installer.Removal]) -> int:
    """Returns the exit status."""
    for removal in removals:
        if removal.error:
            print(f"{safe_line(removal.folder)}: hooks not removed: {safe_text(removal.error)}", file=sys.stderr)
        else:
            print(f"{safe_line(removal.folder)}: {'hooks removed' if removal.removed else 'no hooks of ours'}")
        for file in removal.lines_left:
            print(f"  Delete the pi-lookout line that you added to {safe_line(file)}.")
    return 1 if any(removal.error for removal in removals) else 0


def _uninstall(options: argparse.Namespace) -> int:
    return print_removals(_some(installer.uninstall(options.folder), options.folder))
