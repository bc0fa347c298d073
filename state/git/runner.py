"""How we run git: the user's own program and configuration, with no lock taken and no monitor hook run."""

import copy
import os
import re
import shutil
import subprocess
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property

from ..base.errors import LookoutError

TIMEOUT = 60.0
# These say where a repository is. Git sets some for its hooks, so they are followed only through `aimed`.
LOCATING_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_REFERENCE_BACKEND",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
# And these would change the meaning of our commands.
_DROPPED_VARIABLES = LOCATING_VARIABLES | {
    "GIT_CONFIG",
    "GIT_FLUSH",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_PREFIX",
}
# The hooks that writing an index, making a commit or moving a ref can run.
_HOOK_EVENTS = (
    "commit-msg",
    "post-commit",
    "post-index-change",
    "post-rewrite",
    "pre-auto-gc",
    "pre-commit",
    "prepare-commit-msg",
    "reference-transaction",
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
    # If git itself exited with one.
    status: int | None = None


def hook_names(config_keys: Iterable[str]) -> list[str]:
    """Of the hooks that git's configuration defines."""
    return [found[1] for key in config_keys if (found := re.fullmatch(r"hook\.([^=]+)\.event", key))]


def hooks_off(names: Iterable[str] = ()) -> list[str]:
    """Options with which git runs no hook, from a file or from its configuration.

    Not every git that has configured hooks can switch off a whole event, so they are switched off by name as well.
    """
    settings = ["core.hooksPath=/dev/null", *(f"hook.{name}.enabled=false" for name in (*_HOOK_EVENTS, *names))]
    return [argument for setting in settings for argument in ("-c", setting)]


class Git:
    # For a repository that the user has not chosen to work in: git runs no command that its configuration names.
    is_wary = False

    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self.environment = {name: value for name, value in environment.items() if name not in _DROPPED_VARIABLES}
        # That cache can miss a change to a folder for good. Switched off by its setting, git would delete it too.
        self.environment["GIT_DISABLE_UNTRACKED_CACHE"] = "1"
        self.exported = {name: environment[name] for name in sorted(LOCATING_VARIABLES) if name in environment}
        self.search_path = self.environment.get("PATH")
        self.program = self.find("git")
        self._real_program = self.program and os.path.realpath(self.program)

    @cached_property
    def identity(self) -> Hashable:
        """Clients with one identity get the same answers from git, as long as they find the same filters."""
        deciding = sorted(item for item in self.environment.items() if item[0].startswith(_DECIDING_PREFIXES))
        return self.program, self._real_program, self.is_wary, *self.exported.items(), *deciding

    def _variant(self, locating: Mapping[str, str]) -> "Git":
        other = copy.copy(self)
        vars(other).pop("identity", None)
        other.environment = {name: value for name, value in self.environment.items() if name not in self.exported}
        other.environment |= locating
        other.exported = dict(sorted(locating.items()))
        return other

    def aimed(self, **resolved: str) -> "Git":
        """This git as it runs in the client's shell: with the locating variables that are exported there."""
        return self._variant(self.exported | resolved) if self.exported else self

    def for_submodules(self) -> "Git":
        return self._variant({}) if self.exported else self

    def for_strangers(self) -> "Git":
        other = self._variant({})
        other.is_wary = True
        other.environment["GIT_ALLOW_PROTOCOL"] = ""  # A partial clone would fetch, by a command of its choice.
        return other

    def hooks_off(self, folder: str) -> list[str]:
        keys = os.fsdecode(self.run(folder, "config", "--list", "--name-only", "-z")).split("\0")
        return hooks_off(hook_names(keys))

    def find(self, program: str) -> str | None:
        found = shutil.which(program, path=self.search_path)
        return found and os.path.abspath(found)

    def command(self, folder: str, *arguments: str | bytes) -> list[str | bytes]:
        if not self.program:
            raise GitError("git was not found on the PATH.", "Install git, or add its folder to the PATH.")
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
    error = GitError(os.fsdecode(output[-2000:]).strip() or f"git exited with status {status}.")
    error.status = status
    return error


def cannot_start(error: OSError) -> GitError:
    return GitError(f"git could not be started: {error.strerror}.", "Check that `git --version` works.")


def no_answer(folder: str, seconds: float) -> GitError:
    return GitError(
        f"git has not answered within {seconds:g} s.", f"Run `git status` in {folder} to see what holds it up."
    )


def visible_subfolders(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.path for entry in entries if entry.name[0] != "." and entry.is_dir(follow_symlinks=False))


def checkouts(folder: str) -> list[str]:
    """The direct children of a folder that hold a `.git` and are not hidden, sorted."""
    return [child for child in visible_subfolders(folder) if os.path.exists(os.path.join(child, ".git"))]
