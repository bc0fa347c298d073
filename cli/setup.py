"""`pi-lookout setup`."""

import argparse
import os

from ..hooks.pi import installer, neighbours
from ..state.base.text import safe_line
from ..systemd import installer as service
from .problems import print_problems

_NEXT_STEPS = """
Next:
  pi                        or /reload in an open one; then try /lookout
  pi-lookout hooks install  optional, in each repository: lets the agent tell
                            its own commits from others'"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-service", action="store_true", help="leave the daemon to start on demand")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    print(f"Pi extension: installed as {safe_line(installer.install())}")
    print_problems(neighbours.pi_version()[1] + neighbours.replaced_extensions(os.getcwd()))
    if options.no_service:
        print("Service: left alone; without one the daemon starts on demand")
    elif service.manager_answers():
        service.install()
        print("Service: started, and starts at each login")
    else:
        print("Service: no service manager answers, so the daemon starts on demand")
    print(_NEXT_STEPS)
    return 0
