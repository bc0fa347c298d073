"""The animate files of one tree."""

from collections.abc import Iterable

from ...state.markers import MARKER_FOLDER, animate_files


def marker_folders(paths: Iterable[str]) -> set[str]:
    """The `.file_talk` folders that these paths are, or lie in."""
    parts = (f"/{path}/".partition(f"/{MARKER_FOLDER}/") for path in paths if MARKER_FOLDER in path)
    return {f"{parent}/{MARKER_FOLDER}"[1:] for parent, found, _ in parts if found}


class Markers:
    def __init__(self, root: str) -> None:
        self._root = root
        self._by_folder: dict[str, list[str]] = {}
        # Absolute paths. It is replaced when it changes, so readers can compare by identity.
        self.files: frozenset[str] = frozenset()

    def rescan(self, folders: Iterable[str], below: Iterable[str] = ()) -> bool:
        """Lists `folders` again, and every known one at or under `below`. Returns whether `files` changed."""
        prefixes = tuple(top and top + "/" for top in below)
        folders = {*folders, *(folder for folder in self._by_folder if prefixes and f"{folder}/".startswith(prefixes))}
        if not folders:
            return False
        self._by_folder |= {folder: animate_files(f"{self._root}/{folder}") for folder in folders}
        self._by_folder = {folder: files for folder, files in self._by_folder.items() if files}
        files = frozenset(file for files in self._by_folder.values() for file in files)
        if files == self.files:
            return False
        self.files = files
        return True
