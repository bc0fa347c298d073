"""A cast's folder."""

import contextlib
import json
import os
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

import msgspec

from ....state.base.errors import LookoutError
from ....state.base.files import replace_file
from ..site import Site, find_site
from .records import CastState
from .released import upgraded

# Holds the files of an isolated cast that could not go into the user's tree.
UNAPPLIED = "unapplied"
_Content = TypeVar("_Content")
_CAST_ID = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3}Z")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _bytes(text: str) -> bytes:
    # A lone surrogate becomes \udXXX, which inside a JSON string is that same character again.
    return text.encode(errors="backslashreplace")


class Artifacts:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.id = os.path.basename(folder)

    @classmethod
    def create(cls, artifact_dir: str) -> Self:
        try:
            os.makedirs(artifact_dir, exist_ok=True)
            while True:
                with contextlib.suppress(FileExistsError):
                    folder = os.path.join(artifact_dir, re.sub("[:.]", "-", _now()))
                    os.mkdir(folder, 0o700)
                    return cls(folder)
                time.sleep(0.001)
        except OSError as error:
            raise LookoutError(f"artifactDir: {artifact_dir} cannot hold a cast: {error.strerror}.") from error

    def path(self, name: str) -> str:
        """Makes the folders that lead to it."""
        # Each cast ignores itself, and only itself: artifactDir may hold the user's files too.
        ignore = os.path.join(self.folder, ".gitignore")
        if not os.path.exists(ignore):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            replace_file(ignore, b"*\n")
        path = os.path.join(self.folder, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path

    def write(self, name: str, text: str) -> str:
        path = self.path(name)
        replace_file(path, _bytes(text if text.endswith("\n") else text + "\n"))
        return path

    def write_json(self, name: str, value: object, indent: int | None = 2) -> None:
        self.write(name, json.dumps(msgspec.to_builtins(value), indent=indent, ensure_ascii=False))

    def read_json(self, name: str, kind: type[_Content], upgrade: Callable[[Any], Any] = lambda same: same) -> _Content:
        path = os.path.join(self.folder, name)
        try:
            with open(path, "rb") as file:
                return msgspec.convert(upgrade(json.load(file)), kind)
        except (OSError, ValueError, msgspec.ValidationError) as error:
            raise LookoutError(f"{path} cannot be read: {error}") from error

    def log(self, type: str, **fields: Any) -> None:
        event = msgspec.to_builtins({"time": _now(), "type": type, **fields})
        with open(self.path("events.jsonl"), "ab") as file:
            file.write(_bytes(json.dumps(event, ensure_ascii=False) + "\n"))

    def save(self, state: CastState) -> None:
        self.write_json("state.json", state, indent=None)

    @property
    def has_state(self) -> bool:
        """The original extension's casts have none, and neither has one that was killed before its first step."""
        return os.path.exists(os.path.join(self.folder, "state.json"))

    def load(self) -> CastState:
        return self.read_json("state.json", CastState, lambda saved: upgraded(saved, self.folder))

    def site(self) -> Site:
        return find_site(os.path.join(self.folder, self.load().cwd))


def all_casts(artifact_dir: str) -> list[Artifacts]:
    """Oldest first."""
    names = sorted(filter(_CAST_ID.fullmatch, os.listdir(artifact_dir))) if os.path.isdir(artifact_dir) else []
    return [Artifacts(os.path.join(artifact_dir, name)) for name in names]


def find_cast(artifact_dir: str, id: str) -> Artifacts:
    """By its id or folder, or any start of the id that no other shares."""
    start = os.path.basename(id.rstrip("/"))
    found = [cast for cast in all_casts(artifact_dir) if cast.id.startswith(start)]
    if len(found) != 1:
        problem = f"{len(found)} casts begin with" if found else "There is no cast"
        raise LookoutError(f'{problem} "{id}" in {artifact_dir}. `materia list` shows them all.')
    return found[0]
