"""Commands that have actions of their own, such as `hooks install`."""

import argparse
from collections.abc import Callable

Action = tuple[str, Callable[[argparse.Namespace], int], str]


def add_actions(parser: argparse.ArgumentParser, *actions: Action) -> dict[str, argparse.ArgumentParser]:
    """Each action is its name, its function and its summary. Returns their parsers by name."""
    group = parser.add_subparsers(required=True, metavar="ACTION")
    parsers = {}
    for name, run, summary in actions:
        parsers[name] = group.add_parser(name, help=summary, description=summary)
        parsers[name].set_defaults(run=run)
    return parsers
