"""`pi-lookout setup`."""

import argparse

from ..hooks.pi import installer
from ..state.text import safe_line


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)


def run(_: argparse.Namespace) -> int:
    print(f"Pi extension: installed as {safe_line(installer.install())}")
    print("Start pi, or type /reload in one that is running. /lookout shows what the model is told.")
    return 0
