"""The commands. Each has a module of its name whose `configure(parser)` adds its arguments and sets `run`."""

import argparse
from importlib import import_module

from ..state.version import VERSION
from .actions import add_commands

COMMANDS = {
    "setup": "register with Pi and the service manager",
    "uninstall": "remove the extension, the service, our git hooks and state, but not kept work",
    "notes": "print the workspace notes as Pi would get them",
    "status": "show the repositories, reminders and animate files of a folder",
    "timeline": "list or show the recorded changes, or erase what is kept",
    "restore": "put back lost work, or an earlier version of a file",
    "undo": "take back what the agent changed for its latest prompt",
    "redo": "take back the latest undo",
    "daemon": "run, start, stop or ask about the daemon",
    "hooks": "install, remove or check our git hooks",
    "service": "install, remove or check the user service",
    "reminders": "list, check or try the reminder rules",
    "animate": "give a file a maintainer, by creating its .file_talk marker",
    "talk": "ask an animate file's maintainer for a change or an answer",
    "materia": "run, resume or inspect plan-build-evaluate pipelines",
    "doctor": "find what is wrong, and say how to mend it",
    "completions": "print a shell completion script",
}


def build_parser(only: str | None = None) -> argparse.ArgumentParser:
    """With `only`, no other command's module is imported."""
    parser = argparse.ArgumentParser(
        prog="pi-lookout",
        description="Keeps watch on working trees for the Pi coding agent.",
        epilog="Begin with `pi-lookout setup`. Exit status: 0 fine, 1 failed, 2 wrong usage, 130 interrupted.",
    )
    parser.add_argument("--version", action="version", version=f"pi-lookout {VERSION}")
    for name, command in add_commands(parser, "command", COMMANDS).items():
        if only in (None, name):
            import_module(f".{name}", __package__).configure(command)
    return parser
