"""`pi-lookout setup`."""

import argparse
import os

from ..hooks.pi import installer, neighbours
from ..state.text import safe_line
from ..systemd import installer as service
from .problems import print_problems


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-service", action="store_true", help="leave the daemon to start on demand")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    print(f"Pi extension: installed as {safe_line(installer.install())}")
    print_problems(neighbours.replaced_extensions(os.getcwd()))
    if options.no_service:
        print("Service: left alone; without one the daemon starts on demand")
    elif service.manager_answers():
        service.install()
        print("Service: started, and starts at each login")
    else:
        print("Service: no service manager answers, so the daemon starts on demand")
    print("Start pi, or type /reload in one that is running. /lookout shows what the model is told.")
    print("In each repository, `pi-lookout hooks install` lets the agent tell its own commits from others'.")
    return 0
