"""What a repository has committed, read with no git process."""

import contextlib
import os
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..trees.git.porcelain import ABSENT, Diff, Difference
from ..trees.git.tracked import Staged

_FOLDERS_REMEMBERED = 64


def _blob(side: Any) -> str:
    return str(side.id) if side.mode else ABSENT


class Committed:
    """HEAD as it was when this was made."""

    def __init__(self, repository: Any) -> None:
        self._repository = repository
        self.head = None if repository.head_is_unborn else str(repository.head.target)
        self._entries_in = lru_cache(_FOLDERS_REMEMBERED)(self._list)

    def _tree(self, commit: str | None) -> Any:
        return self._repository[commit].tree if commit else None

    def _list(self, folder: str) -> dict[str, Any] | None:
        """Its entries by name. None if they cannot be read, as in a partial clone or after a power cut."""
        import pygit2

        parent, _, name = folder.rpartition("/")
        if (above := self._entries_in(parent) if folder else {}) is None:
            return None
        with contextlib.suppress(KeyError, OSError, pygit2.GitError):
            tree = above.get(name) if folder else self._tree(self.head)
            if tree is None or tree.type_str != "tree":
                return {}
            return {os.fsdecode(entry.raw_name): entry for entry in tree}
        return None

    def knows(self, path: str) -> bool:
        return self._entries_in(path.rpartition("/")[0]) is not None

    def names_in(self, folder: str) -> list[str]:
        return list(self._entries_in(folder) or ())

    def files_in(self, folder: str) -> Iterator[str]:
        """At any depth."""
        for name in self.names_in(folder):
            path = f"{folder}/{name}"
            yield from [path] if self.file(path) else self.files_in(path)

    def file(self, path: str) -> Staged | None:
        folder, _, name = path.rpartition("/")
        entry = (self._entries_in(folder) or {}).get(name)
        return None if entry is None or entry.type_str == "tree" else Staged(int(entry.filemode), str(entry.id))

    def has_blob(self, content: str) -> bool:
        return content.isalnum() and content in self._repository

    def diff_from(self, old: str | None) -> Diff:
        import pygit2

        if not (old and self.head) or old == self.head:
            return {}
        try:
            deltas = (
                self._tree(old).diff_to_tree(self._tree(self.head), pygit2.enums.DiffOption.INCLUDE_TYPECHANGE).deltas
            )
        except (KeyError, pygit2.GitError):
            return {}
        sides = ((delta.old_file, delta.new_file) for delta in deltas)
        return {
            os.fsdecode(now.raw_path): Difference(_blob(was), _blob(now), int(now.mode), int(was.mode))
            for was, now in sides
        }


def read_committed(git_dir: str) -> Committed | None:
    """None for a repository that libgit2 refuses, as it does a broken configuration, reftable and SHA-256."""
    import pygit2

    try:
        committed = Committed(pygit2.Repository(git_dir, pygit2.enums.RepositoryOpenFlag.NO_SEARCH))
    except (pygit2.GitError, KeyError, ValueError, OSError):
        return None
    return committed if committed.knows("") else None
