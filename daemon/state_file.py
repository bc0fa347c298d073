"""One workspace's state, as the text that readers get and as the file that holds it."""

import contextlib
import itertools
import json
import os
import time
from functools import lru_cache
from typing import Any

from ..state.base.files import replace_file
from ..state.records import Summary, Unknown
from ..state.version import STATE_VERSION
from .log import log

LARGEST = 256 * 1024
encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
# Starting from the clock keeps a generation from meaning two things across a restart.
_generations = itertools.count(time.time_ns() // 1000)


@lru_cache(maxsize=1024)
def _encode_repo(repo: Summary | Unknown, most_conflicts: int) -> str:
    if isinstance(repo, Summary):
        repo = repo._replace(conflicts=repo.conflicts[:most_conflicts])
    return encode(repo._asdict())


class StateFile:
    def __init__(self, path: str | None) -> None:
        """Without a path, the state is only kept here."""
        self.path = path
        self.generation = 0
        self.text = ""
        self._content: object = None
        self.is_published = False

    def update(self, repos: list[Summary | Unknown], rest: dict[str, Any]) -> None:
        if (repos, rest) == self._content:
            return
        self._content = repos, rest
        self.generation = next(_generations)
        self.text = self._render(repos, rest, 100)
        if len(self.text) > LARGEST:
            rest = rest | {"triggers": [], "animate": rest["animate"] | {"files": []}, "truncated": True}
            while len(text := self._render(repos, rest, 3)) > LARGEST and repos:
                repos = repos[: len(repos) // 2]
            self.text = text
        self.is_published = False

    def _render(self, repos: list[Summary | Unknown], rest: dict[str, Any], most_conflicts: int) -> str:
        listed = ",".join([_encode_repo(repo, most_conflicts) for repo in repos])
        return f'{{"version":{STATE_VERSION},"generation":{self.generation},"repos":[{listed}],{encode(rest)[1:]}'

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
            replace_file(path, self.text.encode())
        except FileNotFoundError:  # A cleaner of temporary files took the folder.
            os.mkdir(os.path.dirname(path), 0o700)
            replace_file(path, self.text.encode())

    def remove(self) -> bool:
        with contextlib.suppress(OSError):
            os.unlink(self.path or "")
            return True
        return False
