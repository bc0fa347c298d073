"""Our one optional TOML file."""

import os
import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import msgspec

from .base.errors import LookoutError
from .base.keys import UnknownKey, unknown_keys
from .base.paths import is_within, settings_file
from .base.toml_file import read_toml_file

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

# A description ends the sentence "KEY must be ...".
Switch = Annotated[bool, msgspec.Meta(description="true or false, without quotes")]
Patterns = Annotated[list[str], msgspec.Meta(description='a list of patterns, such as ["*.log", "build/"]')]
Watcher = Literal["auto", "portable", "none"]
NamedWatcher = Annotated[Watcher, msgspec.Meta(description='"auto", "portable" or "none"')]
Watches = Annotated[int, msgspec.Meta(ge=0, description="a whole number, 0 or more, without quotes")]
Days = Annotated[float, msgspec.Meta(gt=0, le=36500, description="a number above 0 and up to 36500, without quotes")]
Megabytes = Annotated[float, msgspec.Meta(ge=1, le=1e9, description="a number from 1 to 1000000000, without quotes")]


class ProjectSettings(msgspec.Struct):
    features: dict[Feature, bool] = {}
    quiet: Patterns = []


class DaemonSettings(msgspec.Struct):
    watcher: NamedWatcher = "auto"
    max_watches: Watches | None = None


class TimelineSettings(msgspec.Struct):
    days: Days = 14
    max_megabytes: Megabytes = 1000
    # Gitignore-style patterns, from the top of each working tree.
    exclude: Patterns = []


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

    for pattern in patterns:
        try:
            GitIgnoreSpec.from_lines([pattern])
        except (ValueError, re.error) as error:
            raise LookoutError(f'{settings_file()}: {key}: "{pattern}" is not a valid gitignore pattern.') from error
    return GitIgnoreSpec.from_lines(patterns)


def load_settings() -> Settings:
    path = settings_file()
    document = read_toml_file(path)
    try:
        return msgspec.convert(_checked_document(document), Settings)
    except LookoutError as error:
        raise LookoutError(f"{path}: {error.cause}", error.remedy) from error


def _checked_document(document: dict[str, Any]) -> dict[str, Any]:
    """msgspec finds the same mistakes, but words them for programmers."""
    return _checked_table(document, _kinds(Settings), "")


def _kinds(table: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(table)}


def _checked_table(table: dict[str, Any], kinds: dict[str, Any], heading: str) -> dict[str, Any]:
    for key in unknown_keys(table, kinds):
        raise LookoutError(f"unknown key {key.name!r} {_place(heading)}.", _advice(key, list(kinds), heading))
    return {key: _checked(key, value, kinds[key], heading) for key, value in table.items()}


def _checked(key: str, value: Any, kind: Any, heading: str) -> Any:
    if key not in ("features", "projects", "daemon", "timeline") or kind is Switch:
        return _checked_value(key, value, kind, heading)
    inner = f"{heading}.{key}".lstrip(".")
    if not isinstance(value, dict):
        advice = "To turn it off, write timeline = false under [features]." if key == "timeline" else ""
        raise LookoutError(f"{key} {_place(heading)} must be a heading, [{inner}], with keys under it.", advice)
    if key == "projects":
        return {folder: _checked_project(folder, project) for folder, project in value.items()}
    return _checked_table(value, dict.fromkeys(FEATURES, Switch) if key == "features" else _kinds(kind), inner)


def _checked_project(folder: str, project: Any) -> dict[str, Any]:
    if not isinstance(project, dict):
        raise LookoutError(f"{folder} in [projects] is not a project.", 'Give each a heading: [projects."~/Code/api"].')
    if "\0" in folder or not os.path.isabs(os.path.expanduser(folder)):
        raise LookoutError(f"the project {folder!r} must be an absolute path or start with ~/.")
    return _checked_table(project, _kinds(ProjectSettings), f'projects."{folder}"')


def _checked_value(key: str, value: Any, kind: Any, heading: str) -> Any:
    if key == "max_watches":  # Its None cannot be written in TOML.
        kind = Watches
        value = int(value) if isinstance(value, float) and value.is_integer() else value  # 1e5 is whole.
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise LookoutError(f"{key} {_place(heading)} must be {get_args(kind)[1].description}.") from error


def _place(heading: str) -> str:
    return f"in [{heading}]" if heading else "at the top"


def _advice(key: UnknownKey, known: list[str], heading: str) -> str:
    if key.name in FEATURES and "features" in known:
        return f"Put it under [{f'{heading}.features'.lstrip('.')}]."
    if key.name == "quiet":
        return "Put it above the first [heading], or under a project's."
    for name, table in (("daemon", DaemonSettings), ("timeline", TimelineSettings)):
        if key.name in table.__struct_fields__:
            return f"Put it under [{name}]."
    guess = f"Did you mean {key.meant}? " if key.meant else ""
    return f"{guess}The keys there are {', '.join(known)}."
