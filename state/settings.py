"""Our one optional TOML file."""

import os
import tomllib
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import msgspec

from .base.errors import LookoutError
from .base.files import read_user_file
from .base.paths import is_within, settings_file

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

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
    "timeline",
]
FEATURES: tuple[Feature, ...] = get_args(Feature)
Watcher = Literal["auto", "portable", "none"]


class ProjectSettings(msgspec.Struct, forbid_unknown_fields=True):
    features: dict[Feature, bool] = {}
    quiet: list[str] = []


class DaemonSettings(msgspec.Struct, forbid_unknown_fields=True):
    watcher: Watcher = "auto"
    max_watches: Annotated[int, msgspec.Meta(ge=0)] | None = None


class TimelineSettings(msgspec.Struct, forbid_unknown_fields=True):
    days: Annotated[float, msgspec.Meta(gt=0)] = 14
    max_megabytes: Annotated[float, msgspec.Meta(ge=1)] = 1000
    # Gitignore-style patterns, from the top of each working tree.
    exclude: list[str] = []


class Settings(ProjectSettings):
    timeline: TimelineSettings = msgspec.field(default_factory=TimelineSettings)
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


def pattern_spec(patterns: list[str], key: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        raise LookoutError(f"{settings_file()}: {key}: {error}") from error


def _check_names(table: Any, known: tuple[str, ...], heading: str) -> None:
    """msgspec refuses these too, but names neither the project nor what would be right."""
    for name in table if isinstance(table, dict) else ():
        if name in known:
            continue
        if name in FEATURES and "features" in known:
            advice = f"Put it under [{heading}{'.' if heading else ''}features]."
        elif name == "quiet":
            advice = "Put it above the first [heading], or under a project's."
        else:
            advice = f"The keys there are {', '.join(known)}."
        raise ValueError(f"unknown key {name!r} {f'in [{heading}]' if heading else 'at the top'}. {advice}")


def _check_project(table: Any, known: tuple[str, ...], heading: str) -> None:
    _check_names(table, known, heading)
    if isinstance(table, dict) and isinstance(features := table.get("features"), dict):
        heading = f"{heading}.features".lstrip(".")
        _check_names(features, FEATURES, heading)
        for name, value in features.items():
            if not isinstance(value, bool):
                raise ValueError(f"{name} in [{heading}] must be true or false, without quotes.")


def _convert(document: dict[str, Any]) -> Settings:
    _check_project(document, Settings.__struct_fields__, "")
    if isinstance(projects := document.get("projects"), dict):
        for path, project in projects.items():
            _check_project(project, ProjectSettings.__struct_fields__, f'projects."{path}"')
    if isinstance(daemon := document.get("daemon"), dict):
        _check_names(daemon, DaemonSettings.__struct_fields__, "daemon")
        if daemon.get("watcher", "auto") not in get_args(Watcher):
            raise ValueError(f"watcher in [daemon] must be one of {', '.join(get_args(Watcher))}.")
    return msgspec.convert(document, Settings)


def load_settings() -> Settings:
    path = settings_file()
    try:
        settings = _convert(tomllib.loads((read_user_file(path) or b"").decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise LookoutError(f"{path}: byte {error.start} is not UTF-8. Save the file as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise LookoutError(f"{path}: not valid TOML: {error}") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise LookoutError(f"{path}: {error}") from error
    for project in settings.projects:
        if not os.path.isabs(os.path.expanduser(project)):
            raise LookoutError(f"{path}: the project {project!r} must be an absolute path or start with ~/.")
    return settings
