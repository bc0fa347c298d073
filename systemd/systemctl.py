"""The user's systemd."""

import contextlib
import os
import re

from ..state.base import paths
from ..state.base.problems import Problem
from . import units
from .manager import INSTALL, Manager, attempt, order
from .units import SERVICE, SOCKET

_SYSTEMCTL = ("systemctl", "--user")
_WANTED_BY = {SOCKET: "sockets.target", SERVICE: "default.target"}


def _unit_dir() -> str:
    config_home = os.path.dirname(os.path.dirname(paths.settings_file()))
    return os.path.join(config_home, "systemd", "user")


def _words(listing: str) -> list[str]:
    """systemctl puts an unusual path in double quotes. Unlike shlex, it escapes `$` and backquotes there too."""
    found = re.findall(r'"((?:[^"\\]|\\.)*)"|(\S+)', listing)
    return [plain or re.sub(r"\\(.)", r"\1", quoted) for quoted, plain in found]


def _ask(question: str, unit: str) -> str:
    return attempt(*_SYSTEMCTL, question, unit).stdout.strip() or "unknown"


class Systemd(Manager):
    name = "systemd"

    def files(self) -> list[str]:
        return [os.path.join(_unit_dir(), unit) for unit in (SOCKET, SERVICE)]

    def render(self, file: str) -> bytes:
        return units.render(os.path.basename(file))

    def is_current(self, file: str, content: bytes) -> bool:
        return units.without_search_path(content) == units.without_search_path(self.render(file))

    def unreachable(self) -> str | None:
        answer = attempt(*_SYSTEMCTL, "show", "--property=UnitPath", "--value")
        if answer.returncode:
            return "no systemd user manager answers"
        folders = {os.path.realpath(folder) for folder in _words(answer.stdout)}
        if folders and os.path.realpath(_unit_dir()) not in folders:
            return f"the systemd user manager does not read {_unit_dir()}"
        return None

    def start(self) -> None:
        order(*_SYSTEMCTL, "daemon-reload")
        order(*_SYSTEMCTL, "enable", SOCKET, SERVICE)
        # A socket unit cannot start while its service runs.
        order(*_SYSTEMCTL, "stop", SOCKET, SERVICE)
        attempt(*_SYSTEMCTL, "reset-failed", SOCKET, SERVICE)
        order(*_SYSTEMCTL, "start", SOCKET, SERVICE)

    def stop(self, files: list[str]) -> None:
        order(*_SYSTEMCTL, "disable", "--now", *map(os.path.basename, files))

    def forget(self, files: list[str], reachable: bool) -> None:
        for unit in map(os.path.basename, files):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(_unit_dir(), f"{_WANTED_BY[unit]}.wants", unit))
        if reachable:
            order(*_SYSTEMCTL, "daemon-reload")
            attempt(*_SYSTEMCTL, "reset-failed", SOCKET, SERVICE)

    def state(self) -> tuple[str, list[Problem]]:
        socket, service = _ask("is-active", SOCKET), _ask("is-active", SERVICE)
        problems = []
        if any(_ask("is-enabled", unit) != "enabled" for unit in (SOCKET, SERVICE)):
            problems.append(Problem("The service does not start at login.", INSTALL))
        if service == "failed":
            problems.append(Problem(f"The service has failed. `journalctl --user -u {SERVICE}` says why.", INSTALL))
        elif socket != "active":
            problems.append(Problem("The service's socket is not listening.", INSTALL))
        return f"socket {socket}, service {service}", problems
