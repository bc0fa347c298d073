"""`pi-lookout uninstall`. Rules, markers, threads, casts, settings and kept work are the user's, and stay."""

import argparse
import contextlib
import os
import shutil
import sqlite3

from ..hooks.git import installer as git_hooks
from ..hooks.pi import installer as extension
from ..hooks.pi import package
from ..state import client
from ..state.base import paths
from ..state.base.errors import LookoutError
from ..state.base.text import counted, safe_line
from ..systemd import installer as service
from .hooks import print_removals


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--purge", action="store_true", help="also delete the work that the timeline has kept")
    parser.set_defaults(run=run)


def _kept_work() -> str | None:
    """What the timeline's folder holds. None if that is nothing."""
    from ..state.store.database import Store, size_on_disk, store_file
    from ..state.store.erasing import damaged_files
    from ..state.store.policy import load_policy

    if damaged_files():
        return "a damaged store that may hold your work"
    if not os.path.exists(store_file()):
        return None
    try:
        with contextlib.closing(Store(load_policy().limit)) as store:
            versions = store.number("SELECT count(*) FROM contents")
            files = store.number("SELECT count(DISTINCT path) FROM contents")
    except (sqlite3.Error, LookoutError):
        return "a store that this version cannot read"
    size = f"{size_on_disk() / 1e6:.1f} MB"
    return f"{counted(versions, 'version')} of {counted(files, 'file')} ({size})" if versions else None


def _remove_state(purge: bool) -> None:
    state, timeline, kept = paths.state_dir(), paths.state_dir("timeline"), _kept_work()
    shutil.rmtree(paths.runtime_dir(), ignore_errors=True)
    if purge or not kept:
        shutil.rmtree(timeline)
        shutil.rmtree(state, ignore_errors=True)
        if kept:
            print(f"Deleted the timeline, with {kept}.")
        return
    for entry in os.scandir(state):
        if not entry.is_dir(follow_symlinks=False):
            os.unlink(entry.path)
        elif entry.path != timeline:
            shutil.rmtree(entry.path, ignore_errors=True)
    print(f"The timeline stays in {safe_line(timeline)}, with {kept}.")
    print("`pi-lookout uninstall --purge` deletes it.")


def run(options: argparse.Namespace) -> int:
    for file in extension.uninstall() + service.uninstall():
        print(f"Removed {safe_line(file)}")
    failed = print_removals(git_hooks.uninstall_everywhere())
    if pid := client.stop_daemon():
        print(f"Stopped the daemon, process {pid}")
    if failed:
        print("Mend the above and run `pi-lookout uninstall` again.")
        return failed
    _remove_state(options.purge)
    print("pi-lookout is uninstalled. Your rules, markers, threads, casts and settings are as they were.")
    print("Type /reload in any open Pi, or it will start the daemon again.")
    if removed := package.remove_environment():
        print(f"Removed {' and '.join(map(safe_line, removed))}, so the `pi-lookout` command is gone too.")
        print("Before that /reload, run `pi remove` with the source that `pi list` shows, or Pi sets it up again.")
    return 0
