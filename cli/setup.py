"""`pi-lookout setup`."""

import argparse
import os
import shutil

from ..hooks.pi import installer, neighbours, package
from ..state.base.errors import LookoutError
from ..state.base.problems import Problem
from ..state.base.text import safe_line
from ..systemd import installer as service
from .problems import print_problems

_NEXT_STEPS = """
Next:
  pi                        or /reload in an open one; then try /lookout
  pi-lookout hooks install  optional, in each repository: lets the agent tell
                            its own commits from others'"""
_NEXT_STEPS_IN_PI = """
Next, optional: /lookout hooks install, in each repository, lets the agent tell its own commits from others'."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-service", action="store_true", help="leave the daemon to start on demand")
    parser.set_defaults(run=run)


def _set_up_package(source: str) -> None:
    if not neighbours.loads_package(source):
        raise LookoutError(
            "This command belongs to a package that is not among Pi's, or is switched off.",
            "Add it with `pi install`, or switch it on with `pi config`.",
        )
    for loader in installer.remove_loader():
        print(f"Removed {safe_line(loader)}, which loaded another installation. Type /reload in any open Pi.")
    print(f"Pi extension: loaded as a Pi package, from {safe_line(source)}")
    try:
        link = package.link_command()
    except LookoutError as error:
        print("Command: not linked")
        print_problems([Problem(error.cause, error.remedy)])
        return
    print(f"Command: {safe_line(link)}")
    found = shutil.which("pi-lookout")
    if not found or not os.path.samefile(found, link):
        cause = f"The PATH leads to {found} instead." if found else "Its folder is not on the PATH."
        print_problems([Problem(cause, 'Add to your shell\'s profile: export PATH="$HOME/.local/bin:$PATH"')])


def run(options: argparse.Namespace) -> int:
    if source := package.source():
        _set_up_package(source)
    else:
        print(f"Pi extension: installed as {safe_line(installer.install())}")
    print_problems(neighbours.pi_version()[1] + neighbours.replaced_extensions(os.getcwd()))
    if options.no_service:
        print("Service: left alone; without one the daemon starts on demand")
    elif service.manager_answers():
        service.install()
        print("Service: started, and starts at each login")
    else:
        print("Service: no service manager answers, so the daemon starts on demand")
    print(_NEXT_STEPS_IN_PI if source else _NEXT_STEPS)
    return 0
