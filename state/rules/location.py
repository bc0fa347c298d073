"""Which rules file holds for a folder."""

import os

import msgspec

from ..base.errors import LookoutError
from ..base.json_file import read_json_object
from ..base.paths import ancestors, is_within, project_folder

DEFAULT_FILE = os.path.join(".pi", "reminders.json")
SETTINGS_KEY = "pi-file-change-reminder"


class RulesLocation(msgspec.Struct, frozen=True):
    project: str
    """Where relative globs start."""
    file: str
    depends_on: list[str] = []
    """Every settings file that was consulted and every other rules file that could hold, existing or not."""
    problems: list[str] = []
    required_by: str | None = None
    """The settings file that names `file`, if it is a mistake for `file` to be missing."""


def locate_rules(cwd: str, agent_dir: str, trusted: bool) -> RulesLocation:
    global_settings = os.path.join(agent_dir, "settings.json")
    consulted = [global_settings, os.path.join(cwd, ".pi", "settings.json")] if trusted else [global_settings]
    file, required_by, problems = DEFAULT_FILE, None, []
    for settings in consulted:
        try:
            if named := _named_file(settings):
                file = named
                # A relative name in the global settings is a convention that not every project follows.
                required_by = settings if settings != global_settings or os.path.isabs(named) else None
        except LookoutError as error:
            problems.append(str(error))
    project = project_folder(cwd)
    if not required_by:
        folders = enclosing_folders(cwd)
        if holder := next((folder for folder in folders if _holds(folder, file)), None):
            project, folders = holder, folders[: folders.index(holder)]
        consulted += [os.path.normpath(os.path.join(folder, file)) for folder in folders]
    return RulesLocation(project, os.path.normpath(os.path.join(project, file)), consulted, problems, required_by)


def enclosing_folders(cwd: str) -> list[str]:
    """Those whose rules could hold in `cwd`, nearest first: up to the top of its working tree."""
    folders = ancestors(cwd)
    for count, folder in enumerate(folders, 1):
        if os.path.exists(os.path.join(folder, ".git")):
            return folders[:count]
    # Without git nothing marks the top. Pi's own ~/.pi does not make the home folder one project.
    nearest, home = project_folder(cwd), os.path.expanduser("~")
    return [folder for folder in folders if is_within(folder, nearest) or not is_within(home, folder)]


def _holds(folder: str, file: str) -> bool:
    is_project = any(os.path.exists(os.path.join(folder, name)) for name in (".pi", ".git"))
    return is_project and os.path.exists(os.path.join(folder, file))


def _named_file(settings: str) -> str | None:
    match read_json_object(settings).get(SETTINGS_KEY):
        case {"rulesFile": str(name)} if not any(char == "\0" or "\ud800" <= char <= "\udfff" for char in name):
            return os.path.expanduser(name.strip())
        case dict(section) if section.get("rulesFile") is None:
            return None
        case None:
            return None
    raise LookoutError(f'{settings}: "{SETTINGS_KEY}" must be like {{"rulesFile": "path/to/rules.json"}}.')
