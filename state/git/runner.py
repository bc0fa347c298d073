"""How we run git: the user's own program and configuration, with no lock taken and no monitor hook run."""

import os
import shutil
import subprocess
from collections.abc import Mapping

from ..base.errors import LookoutError

TIMEOUT = 60.0
# Set by git for its hooks, or by a user for one command. They would point ours at the wrong repository or change them.
_REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_DIR",
        "GIT_FLUSH",
        "GIT_GLOB_PATHSPECS",
        "GIT_GRAFT_FILE",
        "GIT_ICASE_PATHSPECS",
        "GIT_INDEX_FILE",
        "GIT_LITERAL_PATHSPECS",
        "GIT_NOGLOB_PATHSPECS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
# With the program itself, these decide what `git status` says.
_DECIDING_PREFIXES = (
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG",
    "GIT_ATTR",
    "GIT_CEILING",
    "GIT_DISCOVERY",
    "GIT_NO_REPLACE",
    "GIT_REPLACE",
    "SUDO_UID",
)


class GitError(LookoutError):
    pass


class Git:
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self.environment = {name: value for name, value in environment.items() if name not in _REPOSITORY_VARIABLES}
        self.search_path = self.environment.get("PATH")
        self.program = self.find("git")
        deciding = sorted(item for item in self.environment.items() if item[0].startswith(_DECIDING_PREFIXES))
        # Clients with one identity get the same answers from git, as long as they find the same filters.
        self.identity = (self.program, self.program and os.path.realpath(self.program), *deciding)

    def find(self, program: str) -> str | None:
        found = shutil.which(program, path=self.search_path)
        return found and os.path.abspath(found)

    def command(self, folder: str, *arguments: str | bytes) -> list[str | bytes]:
        if not self.program:
            raise GitError("git was not found on the PATH. Install git, or add its folder to the PATH.")
        return [self.program, "-C", folder, "--no-optional-locks", "-c", "core.fsmonitor=", *arguments]

    def run(self, folder: str, *arguments: str | bytes, stdin: bytes = b"", timeout: float | None = TIMEOUT) -> bytes:
        """Git's output. Raises GitError unless it exits 0."""
        command = self.command(folder, *arguments)
        try:
            result = subprocess.run(command, env=self.environment, input=stdin, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired as error:
            raise no_answer(folder, error.timeout) from error
        except OSError as error:
            raise cannot_start(error) from error
        if result.returncode:
            raise failure(result.returncode, result.stderr or result.stdout)
        return result.stdout


def failure(status: int, output: bytes) -> GitError:
    return GitError(os.fsdecode(output[-2000:]).strip() or f"git exited with status {status}.")


def cannot_start(error: OSError) -> GitError:
    return GitError(f"git could not be started: {error.strerror}.")


def no_answer(folder: str, seconds: float) -> GitError:
    return GitError(f"git has not answered within {seconds:g} s. Run `git status` in {folder} to see what holds it up.")


def visible_subfolders(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.path for entry in entries if entry.name[0] != "." and entry.is_dir(follow_symlinks=False))


def checkouts(folder: str) -> list[str]:
    """The direct children of a folder that hold a `.git` and are not hidden, sorted."""
    return [child for child in visible_subfolders(folder) if os.path.exists(os.path.join(child, ".git"))]
