"""`pi-lookout service`."""

import argparse

from ..state.base.text import safe_line
from ..systemd import installer
from .actions import add_actions
from .problems import print_problems


def configure(parser: argparse.ArgumentParser) -> None:
    add_actions(
        parser,
        ("install", _install, "run the daemon as a user service, now and at each login"),
        ("uninstall", _uninstall, "stop and remove the service"),
        ("status", _status, "say how the service is; exits 1 unless it is installed and well"),
    )


def _install(_: argparse.Namespace) -> int:
    for file in installer.install():
        print(f"Wrote {safe_line(file)}")
    print("Service: started, and starts at each login")
    return 0


def _uninstall(_: argparse.Namespace) -> int:
    for file in installer.uninstall():
        print(f"Removed {safe_line(file)}")
    print("Service: not installed; the daemon starts on demand")
    return 0


def _status(_: argparse.Namespace) -> int:
    status = installer.status()
    print(f"Service: {status.summary}")
    print_problems(status.problems)
    return 0 if status.installed and not status.problems else 1
