"""Our one optional TOML file."""

import os
import tomllib
from typing import Annotated, Literal, get_args

import msgspec

from .errors import LookoutError
from .files import read_user_file
from .paths import is_within, settings_file

Feature = Literal[
    "clock",
    "environment",
    "git",
    "history",
    "reminders",
    "outside_changes",
    "write_guard",
    "commit_guard",
    "file_talk",
    "materia",
]
FEATURES: tuple[Feature, ...] = get_args(Feature)


class ProjectSettings(msgspec.Struct, forbid_unknown_fields=True):
    features: dict[Feature, bool] = {}
    quiet: list[str] = []


class DaemonSettings(msgspec.Struct, forbid_unknown_fields=True):
    watcher: Literal["auto", "portable", "none"] = "auto"
    max_watches: Annotated[int, msgspec.Meta(ge=0)] | None = None


class Settings(ProjectSettings):
    projects: dict[str, ProjectSettings] = {}
    daemon: DaemonSettings = msgspec.field(default_factory=DaemonSettings)

    def for_folder(self, folder: str) -> ProjectSettings:
        """What holds in a folder, with every feature listed. A deeper project overrides the ones around it."""
        merged = ProjectSettings(dict.fromkeys(FEATURES, True) | self.features, list(self.quiet))
        projects = {os.path.realpath(os.path.expanduser(path)): project for path, project in self.projects.items()}
        for path in sorted(projects):
            if is_within(os.path.realpath(folder), path):
                merged.features |= projects[path].features
                merged.quiet += projects[path].quiet
        return merged


def load_settings() -> Settings:
    path = settings_file()
    try:
        settings = msgspec.convert(tomllib.loads((read_user_file(path) or b"").decode("utf-8-sig")), Settings)
    except UnicodeDecodeError as error:
        raise LookoutError(f"{path}: byte {error.start} is not UTF-8. Save the file as UTF-8.") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise LookoutError(f"{path}: {error}") from error
    for project in settings.projects:
        if not os.path.isabs(os.path.expanduser(project)):
            raise LookoutError(f"{path}: the project {project!r} must be an absolute path or start with ~/.")
    return settings
