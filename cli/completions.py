"""`pi-lookout completions`."""

import argparse

_SHELLS = ("bash", "zsh", "fish")
_PATH_KINDS = {"DIR": "directory", "FOLDER": "directory", "PATH": "file", "PATHS": "file", "FILE": "file"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=_SHELLS, help="the shell to complete in")
    parser.set_defaults(run=run)


def _mark_paths(parser: argparse.ArgumentParser) -> None:
    """Tells shtab which arguments are paths, by their names, so that no other command has to import it."""
    from shtab import CHOICE_FUNCTIONS

    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _mark_paths(command)
        elif kind := _PATH_KINDS.get(str(action.metavar or action.dest).upper()):
            vars(action)["complete"] = CHOICE_FUNCTIONS[kind]


def run(options: argparse.Namespace) -> int:
    import shtab

    from .parser import build_parser

    parser = build_parser()
    _mark_paths(parser)
    print(shtab.complete(parser, options.shell))
    return 0
