"""`pi-lookout doctor`."""

import argparse

from ..state.base.errors import LookoutError
from ..state.base.problems import Problem
from ..state.base.text import counted, safe_line
from .actions import add_folder
from .problems import print_problems
from .workspace import existing_folder


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from .checks import Checkup

    total = 0
    for name, check in Checkup(existing_folder(options.folder)).checks().items():
        try:
            summary, problems = check()
        except (LookoutError, OSError) as error:
            summary, problems = "could not be checked", [Problem(str(error), "Mend that, then run: pi-lookout doctor")]
        print(f"{'FAIL' if problems else 'ok':5}{name}: {safe_line(summary)}", flush=True)
        print_problems(problems)
        total += len(problems)
    print(f"{counted(total, 'problem')} found." if total else "No problems found.")
    return 1 if total else 0
