"""What the service managers have in common."""

import os
import subprocess
from abc import ABC, abstractmethod

from ..state.base import paths
from ..state.base.errors import LookoutError
from ..state.base.problems import Problem

INSTALL = "pi-lookout service install"
SIGNATURE = f"Written by `{INSTALL}`"
_TIMEOUT = 60


class Manager(ABC):
    name: str

    @abstractmethod
    def files(self) -> list[str]: ...

    @abstractmethod
    def render(self, file: str) -> bytes: ...

    @abstractmethod
    def is_current(self, file: str, content: bytes) -> bool:
        """The PATH is left out of this, since it differs from shell to shell."""

    @abstractmethod
    def unreachable(self) -> str | None:
        """Why the manager cannot run our files. It gets no order then: it may be running another home's service."""

    @abstractmethod
    def start(self) -> None:
        """Now, afresh, and at each login."""

    @abstractmethod
    def stop(self, files: list[str]) -> None: ...

    @abstractmethod
    def forget(self, files: list[str], reachable: bool) -> None:
        """Called when the files are gone."""

    @abstractmethod
    def state(self) -> tuple[str, list[Problem]]: ...


def path_variables() -> dict[str, str]:
    """An unset variable becomes an empty one, which hides the manager's own value."""
    return {name: os.environ.get(name, "") for name in paths.PATH_VARIABLES} | {"HOME": os.path.expanduser("~")}


def search_path() -> str:
    """The user's PATH, so that repositories are warmed with the user's git and its filters."""
    return os.pathsep.join(folder for folder in os.get_exec_path() if os.path.isabs(folder) and folder.isprintable())


def attempt(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_TIMEOUT
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))


def order(*command: str) -> None:
    result = attempt(*command)
    if result.returncode:
        raise LookoutError(f"`{' '.join(command)}` failed: {result.stderr.strip() or result.returncode}")
