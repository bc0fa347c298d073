"""One workspace's state, as the text that readers get and as the file that holds it."""

import contextlib
import itertools
import json
import os
import time
from typing import Any

from ..state.base.files import replace_file
from ..state.records import Summary, Unknown
from ..state.version import STATE_VERSION
from .log import log

LARGEST = 256 * 1024
encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
# Starting from the clock keeps a generation from meaning two things across a restart.
_generations = itertools.count(time.time_ns() // 1000)


def _listed(repo: Summary | Unknown, most_conflicts: int) -> dict[str, Any]:
    return (repo._replace(conflicts=repo.conflicts[:most_conflicts]) if isinstance(repo, Summary) else repo)._asdict()


class StateFile:
    def __init__(self, path: str | None) -> None:
        """Without a path, the state is only kept here."""
        self.path = path
        self.generation = 0
        self.repos: list[Summary | Unknown] = []
        self.is_published = False
        self._rest: dict[str, Any] = {}
        self._state: dict[str, Any] | None = None

    def update(self, repos: list[Summary | Unknown], rest: dict[str, Any]) -> None:
        if (repos, rest) != (self.repos, self._rest):
            self.repos, self._rest = repos, rest
            self.generation = next(_generations)
            self._state, self.is_published = None, False

    @property
    def state(self) -> dict[str, Any]:
        """Made when it is first asked for, which a turn does not do."""
        if self._state is None:
            repos, rest = self.repos, self._rest
            state = self._assemble(repos, rest, 100)
            while len(encode(state)) > LARGEST and (repos or "truncated" not in rest):
                repos = repos[: len(repos) // 2] if "truncated" in rest else repos
                rest = rest | {"triggers": [], "animate": rest["animate"] | {"files": []}, "truncated": True}
                state = self._assemble(repos, rest, 3)
            self._state = state
        return self._state

    def _assemble(self, repos: list[Summary | Unknown], rest: dict[str, Any], most_conflicts: int) -> dict[str, Any]:
        listed = [_listed(repo, most_conflicts) for repo in repos]
        return {"version": STATE_VERSION, "generation": self.generation, "repos": listed, **rest}

    def publish(self, again: bool = False) -> bool:
        """Returns whether the file holds the current state. If it cannot, it is removed rather than left stale."""
        if self.path and (again or not self.is_published):
            try:
                self._write(self.path)
                self.is_published = True
            except OSError as error:
                self.is_published = False
                if self.remove():
                    log.warning("Cannot write the state file: {}", error)
        return self.is_published

    def _write(self, path: str) -> None:
        try:
            replace_file(path, encode(self.state).encode())
        except FileNotFoundError:  # A cleaner of temporary files took the folder.
            os.mkdir(os.path.dirname(path), 0o700)
            replace_file(path, encode(self.state).encode())

    def remove(self) -> bool:
        with contextlib.suppress(OSError):
            os.unlink(self.path or "")
            return True
        return False
