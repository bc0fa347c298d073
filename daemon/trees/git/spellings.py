"""Where case or Unicode form is ignored, a change to one name may bear on another. This tells when it cannot."""

import contextlib
import os
import unicodedata
from collections.abc import Iterable

from ...watching.folders import lineage
from .index import Changes, Index

_MOST_FOLDERS = 500


def fold(text: str) -> str:
    """Names that git or a file system may take as one have the same fold."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFD", text).casefold()


def _add_spellings(by_fold: dict[str, list[str]], names: Iterable[str]) -> None:
    for name in names:
        if (folded := fold(name)) != name and name not in by_fold.setdefault(folded, []):
            by_fold[folded].append(name)


class Spellings:
    def __init__(self, root: str, index: Index) -> None:
        self._root = root
        self._index = index
        # By folder: the names that the index has had there, apart from those that are their own fold.
        self._in_index: dict[str, dict[str, list[str]]] = {}
        # By folder: its names, each between slashes, and the fold of that.
        self._on_disk: dict[str, tuple[str, str]] = {}

    def follow(self, changes: Changes | None) -> None:
        if changes is None:
            self._in_index.clear()
        elif self._in_index:
            for added in (path for path, (old, _) in changes.items() if not old):
                for folder, _, name in (path.rpartition("/") for path in lineage(added)):
                    if folder in self._in_index:
                        _add_spellings(self._in_index[folder], [name])

    def forget_disk(self) -> None:
        self._on_disk.clear()

    def is_alone_in_index(self, path: str) -> bool:
        """Whether git spells it and its folders as we do, and the index has none of them in another spelling."""
        if not unicodedata.is_normalized("NFC", path):
            return False
        return not any(map(self._has_twin_in_index, lineage(path)))

    def is_alone(self, path: str) -> bool:
        """In the index and on disk."""
        return self.is_alone_in_index(path) and not any(map(self._has_twin_on_disk, lineage(path)))

    def folders_in_index(self, path: str) -> list[str]:
        """Those that the index has at `path`, in any spelling."""
        folders = [""]
        for name in path.split("/"):
            spellings = [spelling for folder in folders for spelling in self._spellings(folder, name)]
            folders = list(filter(self._index.has_beneath, spellings))
        return folders

    def _spellings(self, folder: str, name: str) -> list[str]:
        """The paths under which the index may have this name."""
        if folder not in self._in_index:
            if len(self._in_index) >= _MOST_FOLDERS:
                del self._in_index[next(iter(self._in_index))]
            _add_spellings(self._in_index.setdefault(folder, {}), self._index.names_in(folder))
        folded, prefix = fold(name), folder and folder + "/"
        return [prefix + spelling for spelling in (folded, *self._in_index[folder].get(folded, ()))]

    def _has_twin_in_index(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        twins = [twin for twin in self._spellings(folder, name) if twin != path]
        return fold(name) == ".git" or any(self._index.entry(twin) or self._index.has_beneath(twin) for twin in twins)

    def _has_twin_on_disk(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if folder not in self._on_disk:
            listed = ""
            with contextlib.suppress(OSError):
                listed = f"/{'//'.join(os.listdir(f'{self._root}/{folder}'))}/"
            self._on_disk[folder] = listed, fold(listed)
        listed, folded = self._on_disk[folder]
        return folded.count(f"/{fold(name)}/") > (f"/{name}/" in listed)
