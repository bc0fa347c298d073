"""Finding, creating and adding to the marker of an animate file."""

import os
from datetime import datetime
from typing import NamedTuple

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ...state.base.paths import is_within, project_folder
from ...state.base.text import safe_line, safe_text
from ...state.git.ignoring import may_be_ignored
from ...state.markers import MARKER_FOLDER, THREADS_FOLDER, marker_of
from ...state.settings import load_settings

_MOST_LINKS = 40
_LONGEST_FIELD = 2000
_TEMPLATE = """\
# {name}

## Instructions

{instructions}

## History
"""
_DEFAULT_INSTRUCTIONS = "Keep this file correct, and true to its purpose and style."


class AnimateFile(NamedTuple):
    """Real paths, all inside one project."""

    file: str
    marker: str
    threads: str

    def read_marker(self) -> str | None:
        try:
            content = read_user_file(self.marker)
            return None if content is None else content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise LookoutError(f"{self.marker}: byte {error.start} is not UTF-8. Save the marker as UTF-8.") from error

    def add_history(self, fields: dict[str, str]) -> None:
        """Appends a dated entry, with the marker's own line ends."""
        lines = ["", f"### {datetime.now().astimezone():%Y-%m-%d %H:%M %z}", ""]
        for name, value in fields.items():
            shown = value[:_LONGEST_FIELD] + (" [...]" if len(value) > _LONGEST_FIELD else "")
            # Indented, so that a heading in a request does not become one of the marker's.
            lines += f"- {name}: {safe_text(shown)}".replace("\n", "\n  > ").split("\n")
        with open(self.marker, "r+b") as marker:
            content = marker.read()
            end = "\r\n" if b"\r\n" in content else "\n"
            marker.write((("" if content.endswith(b"\n") else end) + end.join(lines) + end).encode())


def require_feature(cwd: str) -> None:
    if not load_settings().for_folder(cwd).features["file_talk"]:
        raise LookoutError("file_talk is turned off here. Turn it on under [features] in pi-lookout's config.toml.")


def find_animate(path: str, cwd: str) -> AnimateFile:
    """The animate file that a path names, itself or through links. The file may be gone."""
    names = _link_chain(_absolute(path, cwd))
    for name in reversed(names):
        if os.path.islink(marker_of(name)) or os.path.isfile(marker_of(name)):
            return _checked(name, cwd)
    if os.path.basename(os.path.dirname(names[0])) == MARKER_FOLDER:
        raise LookoutError(f"{safe_line(path)} is in a {MARKER_FOLDER} folder. Name the file, not its marker.")
    raise LookoutError(
        f"{safe_line(path)} is not animate: there is no marker {safe_line(marker_of(names[-1]))}. "
        "Change it like any other file, or give it a maintainer with `pi-lookout animate`."
    )


def create_marker(path: str, cwd: str, instructions: str | None = None) -> tuple[str, bool]:
    """Returns the marker, and whether it is new. One that exists is left as it is."""
    file = os.path.realpath(_absolute(path, cwd))
    if not os.path.isfile(file):
        cause = "is not a regular file" if os.path.exists(file) else "does not exist. Create it first"
        raise LookoutError(f"{safe_line(path)} {cause}.")
    if {MARKER_FOLDER, ".git"} & set(file.split(os.sep)) or os.path.basename(file) == THREADS_FOLDER:
        raise LookoutError(f"{safe_line(path)} cannot be animate: its name or folder is one of git's or file_talk's.")
    marker = _checked(file, cwd).marker
    if os.path.isfile(marker):
        return marker, False
    os.makedirs(os.path.dirname(marker), exist_ok=True)
    name = safe_line(os.path.basename(file))
    with open(marker, "x", encoding="utf-8") as new:
        new.write(_TEMPLATE.format(name=name, instructions=safe_text(instructions or _DEFAULT_INSTRUCTIONS)))
    return marker, True


def _absolute(path: str, cwd: str) -> str:
    if not path or "\0" in path:
        raise LookoutError("The path is empty or holds a NUL character.")
    return os.path.join(cwd, os.path.expanduser(path) if path.startswith("~/") else path)


def _link_chain(path: str) -> list[str]:
    """A file's name, then each name that its links lead to."""
    names: list[str] = []
    while len(names) < _MOST_LINKS:
        folder = os.path.realpath(os.path.dirname(path))
        names.append(os.path.join(folder, os.path.basename(path)))
        if not os.path.islink(names[-1]):
            return names
        path = os.path.join(folder, os.readlink(names[-1]))
    raise LookoutError(f"{safe_line(names[0])} is a loop of links.")


def _project_of(folder: str, cwd: str) -> str:
    """`~/.pi` makes home look like a project, but a link to `~/.ssh` is not one within it."""
    home = os.path.realpath(os.path.expanduser("~"))
    project = project_folder(folder)
    if is_within(home, project) or not any(os.path.exists(os.path.join(project, sign)) for sign in (".git", ".pi")):
        project = os.path.realpath(cwd)
    return project if is_within(folder, project) and not is_within(home, project) else folder


def _checked(name: str, cwd: str) -> AnimateFile:
    """A cloned repository can hold any link, and the maintainer reads and writes what these paths lead to."""
    folder, base = os.path.split(name)
    project = _project_of(folder, cwd)
    paths = (name, marker_of(name), os.path.join(folder, MARKER_FOLDER, THREADS_FOLDER, base))
    found = AnimateFile(*map(os.path.realpath, paths))
    for path, real in zip(paths, found, strict=True):
        if not is_within(real, project) or ".git" in os.path.relpath(real, project).lower().split(os.sep):
            raise LookoutError(
                f"{safe_line(path)} links outside the project's files, to {safe_line(real)}. Replace the link."
            )
    if os.path.islink(paths[1]) and (found.marker == found.file or os.path.isfile(marker_of(found.marker))):
        raise LookoutError(f"{safe_line(paths[1])} links to an animate file. Replace the link.")
    is_elsewhere = os.path.basename(os.path.dirname(found.marker)) != MARKER_FOLDER
    if is_elsewhere and may_be_ignored(found.marker):
        raise LookoutError(
            f"{safe_line(paths[1])} links to {safe_line(found.marker)}, which may hold secrets. Replace the link."
        )
    return found
