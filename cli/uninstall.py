"""`pi-lookout uninstall`. Rules, markers, threads, casts and settings are the user's, and stay."""

import argparse
import shutil

from ..hooks.git import installer as git_hooks
from ..hooks.pi import installer as extension
from ..state import client
from ..state.base import paths
from ..state.base.text import safe_line
from ..systemd import installer as service
from .hooks import print_removals


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)


def run(_: argparse.Namespace) -> int:
    for file in extension.uninstall() + service.uninstall():
        print(f"Removed {safe_line(file)}")
    failed = print_removals(git_hooks.uninstall_everywhere())
    if pid := client.stop_daemon():
        print(f"Stopped the daemon, process {pid}")
    if failed:
        print("Mend the above and run `pi-lookout uninstall` again.")
        return failed
    for folder in (paths.state_dir(), paths.runtime_dir()):
        shutil.rmtree(folder, ignore_errors=True)
    print("pi-lookout is uninstalled. Your rules, markers, threads, casts and settings are as they were.")
    print("Type /reload in any open Pi, or it will start the daemon again.")
    return 0
