"""The launchd agent, for macOS."""

import os
import plistlib
import pwd
import time

from ..state.base import paths
from ..state.base.errors import LookoutError
from ..state.base.problems import Problem
from .manager import INSTALL, SIGNATURE, Manager, attempt, order, path_variables, search_path

_LABEL = "pi-lookout"
# launchd restarts a failing job for ever, so one whose package is gone must end with success.
_RUN_IF_INSTALLED = '"$1" -EP -c "import pi_lookout.cli" 2>/dev/null || exit 0; exec "$@"'
_UNLOAD_SECONDS = 30


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _target() -> str:
    return f"{_domain()}/{_LABEL}"


def _is_loaded() -> bool:
    return attempt("launchctl", "print", _target()).returncode == 0


def _plist(search: str) -> bytes:
    command = paths.own_command("daemon", "run", "--replace")
    agent = {
        "Label": _LABEL,
        "ServiceDescription": SIGNATURE,
        "ProgramArguments": ["/bin/sh", "-c", _RUN_IF_INSTALLED, "pi-lookout", *command],
        "EnvironmentVariables": path_variables() | {"PATH": search},
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        # Pi waits for the daemon's answers, so it must not be throttled like a background job.
        "ProcessType": "Interactive",
    }
    try:
        return plistlib.dumps(agent)
    except ValueError as error:
        raise LookoutError(f"A launchd agent cannot hold one of our paths: {error}. Rename that folder.") from error


class Launchd(Manager):
    name = "launchd"

    def files(self) -> list[str]:
        return [os.path.expanduser(f"~/Library/LaunchAgents/{_LABEL}.plist")]

    def render(self, file: str) -> bytes:
        return _plist(search_path())

    def is_current(self, file: str, content: bytes) -> bool:
        before, _, after = _plist("@PATH@").partition(b"@PATH@")
        return content.startswith(before) and content.endswith(after)

    def unreachable(self) -> str | None:
        if os.path.realpath(os.path.expanduser("~")) != os.path.realpath(pwd.getpwuid(os.getuid()).pw_dir):
            return f"launchd does not read {os.path.dirname(self.files()[0])}"
        return "launchd has no login session for you" if attempt("launchctl", "print", _domain()).returncode else None

    def start(self) -> None:
        self.stop(self.files())
        order("launchctl", "enable", _target())
        order("launchctl", "bootstrap", _domain(), *self.files())

    def stop(self, files: list[str]) -> None:
        if not _is_loaded():
            return
        # It can return before the job has gone, and loading it again fails until then.
        attempt("launchctl", "bootout", _target())
        deadline = time.monotonic() + _UNLOAD_SECONDS
        while _is_loaded():
            if time.monotonic() > deadline:
                raise LookoutError(f"launchd has not stopped the agent. Run `launchctl bootout {_target()}`.")
            time.sleep(0.1)

    def forget(self, files: list[str], reachable: bool) -> None:
        """launchd keeps nothing of an unloaded agent."""

    def state(self) -> tuple[str, list[Problem]]:
        return ("loaded", []) if _is_loaded() else ("not loaded", [Problem("The agent is not loaded.", INSTALL)])
