"""Installs, removes and checks the user service, with this system's service manager."""

import os
import sys
from typing import NamedTuple

from ..state.base.errors import LookoutError
from ..state.base.files import read_user_file, replace_file
from ..state.base.problems import Problem
from .launchd import Launchd
from .manager import INSTALL, SIGNATURE, Manager
from .systemctl import Systemd


class ServiceStatus(NamedTuple):
    installed: bool  # A service that is not installed has no problems: the daemon starts on demand.
    summary: str
    problems: list[Problem]


def _manager() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def _ours(manager: Manager) -> dict[str, bytes]:
    contents = {file: read_user_file(file) or b"" for file in manager.files() if os.path.isfile(file)}
    return {file: content for file, content in contents.items() if SIGNATURE.encode() in content}


def manager_answers() -> bool:
    """Whether a service manager answers, and reads the folder that our files go in."""
    return _manager().unreachable() is None


def install() -> list[str]:
    """Starts the service, or starts it afresh, and returns its files."""
    manager = _manager()
    contents = {file: manager.render(file) for file in manager.files()}
    for file in contents:
        if os.path.lexists(file) and file not in _ours(manager):
            raise LookoutError(f"{file} exists and is not ours.", f"Move it away, then run `{INSTALL}` again.")
    for file, content in contents.items():
        os.makedirs(os.path.dirname(file), exist_ok=True)
        replace_file(file, content, 0o644)
    if reason := manager.unreachable():
        raise LookoutError(
            f"Wrote {' and '.join(contents)}, but {reason}, so the daemon still starts on demand.",
            f"Run `{INSTALL}` again in a login session, or undo it with `pi-lookout service uninstall`.",
        )
    manager.start()
    return list(contents)


def uninstall() -> list[str]:
    """Returns the files that it removed."""
    manager = _manager()
    files = list(_ours(manager))
    if files:
        reachable = manager.unreachable() is None
        if reachable:
            manager.stop(files)
        for file in files:
            os.unlink(file)
        manager.forget(files, reachable)
    return files


def status() -> ServiceStatus:
    manager = _manager()
    ours = _ours(manager)
    if not ours:
        return ServiceStatus(False, "not installed; the daemon starts on demand", [])
    problems = []
    if not all(manager.is_current(file, ours.get(file, b"")) for file in manager.files()):
        problems.append(Problem("The service was installed for another installation or other folders.", INSTALL))
    if reason := manager.unreachable():
        problems.append(Problem(f"The service cannot run: {reason}.", "pi-lookout service uninstall"))
        return ServiceStatus(True, f"installed for {manager.name}, not running", problems)
    state, found = manager.state()
    return ServiceStatus(True, f"installed for {manager.name}; {state}", problems + found)
