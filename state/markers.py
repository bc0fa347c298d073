"""`<dir>/<name>` is animate when `<dir>/.file_talk/<name>` exists."""

import os

MARKER_FOLDER = ".file_talk"
THREADS_FOLDER = ".threads"


def marker_of(file: str) -> str:
    folder, name = os.path.split(file)
    return os.path.join(folder, MARKER_FOLDER, name)


def animate_files(marker_folder: str) -> list[str]:
    """The files that the markers in one `.file_talk` folder stand for, whether or not they still exist."""
    parent = os.path.dirname(marker_folder)
    try:
        with os.scandir(marker_folder) as entries:
            return [os.path.join(parent, entry.name) for entry in entries if entry.is_file()]
    except OSError:
        return []
