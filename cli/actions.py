"""What the commands' parsers share."""

import argparse
import sys
from collections.abc import Callable

Action = tuple[str, Callable[[argparse.Namespace], int], str]


def add_commands(
    parser: argparse.ArgumentParser, noun: str, summaries: dict[str, str]
) -> dict[str, argparse.ArgumentParser]:
    """Returns their parsers by name. A user who names none of them is shown the list."""

    def show_help(_: argparse.Namespace) -> int:
        parser.print_help(sys.stderr)
        return 2

    parser.set_defaults(run=show_help)
    group = parser.add_subparsers(title=f"{noun}s", metavar=noun.upper())
    return {
        name: group.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        for name, summary in summaries.items()
    }


def add_actions(parser: argparse.ArgumentParser, *actions: Action) -> dict[str, argparse.ArgumentParser]:
    """Each action, such as `hooks install`, is its name, its function and its summary."""
    parsers = add_commands(parser, "action", {name: summary for name, _, summary in actions})
    for name, run, _ in actions:
        parsers[name].set_defaults(run=run)
    return parsers


def add_folder(parser: argparse.ArgumentParser) -> None:
    summary = "a repository, or a folder of checkouts (default: the current one)"
    parser.add_argument("folder", metavar="DIR", nargs="?", default=".", help=summary)


def step_number(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a step's number. `pi-lookout timeline` lists them.")
    return int(text)
