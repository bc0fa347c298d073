"""The bytes of a recorded version, from the store or from git."""

import contextlib
import io
import os
import stat
from collections.abc import Iterable
from typing import NamedTuple

from ..git.runner import Git, GitError
from ..store.contents import read_content
from ..store.database import Store
from ..store.records import LARGEST_KEPT, Version, content_id

_EMPTY = content_id(b"")


class File(NamedTuple):
    """What stands at a path. `data` is None for no file."""

    data: bytes | None = None
    mode: int = 0
    # Git knows only whether a file is executable.
    has_gits_mode: bool = False
    # Of the file that is on disk.
    signature: str = ""

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    def is_version(self, version: Version) -> bool:
        """In content. False for a committed version, which git may have converted."""
        if version.is_unread:
            return version.ignored and version.signature == self.signature
        return self.data is not None and not version.committed and content_id(self.data) == version.content

    def same_content(self, other: "File") -> bool:
        return self.data == other.data and self.is_link == other.is_link

    def same_mode(self, other: "File") -> bool:
        known = stat.S_IXUSR if self.has_gits_mode or other.has_gits_mode else 0o7777
        return self.is_link or not (self.mode ^ other.mode) & known

    def same_as(self, other: "File") -> bool:
        return self.same_content(other) and (self.data is None or self.same_mode(other))


class NotKept(Exception):
    """Its text finishes a line that begins with the file's name."""


class Wanted(NamedTuple):
    root: str
    path: str
    version: Version


class Versions:
    """Told at the start what will be read, so that git starts twice for a tree, and not for each file."""

    def __init__(self, store: Store, wanted: Iterable[Wanted]) -> None:
        self._store = store
        self._git = Git()
        self._blobs: dict[str, bytes] = {}
        self._filtered: set[str] = set()
        by_root: dict[str, list[Wanted]] = {}
        for item in wanted:
            if item.version.committed and item.version.exists:
                by_root.setdefault(item.root, []).append(item)
        for root, items in by_root.items():
            with contextlib.suppress(GitError):
                self._fetch(root, {item.version.content for item in items})
                self._find_filters(root, {item.path for item in items})

    def _fetch(self, root: str, blobs: set[str]) -> None:
        output = io.BytesIO(self._git.run(root, "cat-file", "--batch", stdin="\n".join([*blobs, ""]).encode()))
        while header := output.readline().split():
            if header[-1].isdigit():
                self._blobs[header[0].decode()] = output.read(int(header[-1]))
                output.read(1)

    def _find_filters(self, root: str, paths: set[str]) -> None:
        """A filter can change a file and leave its length."""
        names = b"".join(os.fsencode(path[len(root) + 1 :]) + b"\0" for path in paths)
        fields = self._git.run(root, "check-attr", "-z", "--stdin", "filter", stdin=names).split(b"\0")
        for name, value in zip(fields[0::3], fields[2::3], strict=False):
            if value not in (b"unspecified", b"unset"):
                self._filtered.add(f"{root}/{os.fsdecode(name)}")

    def read(self, root: str, path: str, version: Version) -> File:
        """Raises NotKept."""
        if not version.exists:
            return File()
        if version.is_unread:
            raise NotKept("too large to keep" if version.size > LARGEST_KEPT else "that version was not copied")
        data = self._from_git(root, path, version) if version.committed else None
        if data is None:
            data = b"" if version.content == _EMPTY else read_content(self._store, version.content)
        if data is not None and version.is_blob:
            data = self._from_git(root, path, version) or data
        if data is not None:
            return File(data, version.mode, version.committed or version.is_blob)
        if version.committed:
            raise NotKept("that version was committed, and git can no longer give it")
        raise NotKept("that version is not kept: excluded, forgotten or pushed out")

    def _from_git(self, root: str, path: str, version: Version) -> bytes | None:
        if version.content not in self._blobs:
            with contextlib.suppress(GitError):
                self._fetch(root, {version.content})
        raw = self._blobs.get(version.content)
        if raw is None or stat.S_ISLNK(version.mode):
            return raw
        raw_fits = len(raw) == version.size
        if raw_fits and path not in self._filtered:
            return raw
        try:
            converted = self._git.run(root, "cat-file", "--filters", f"--path={path[len(root) + 1 :]}", version.content)
        except GitError as error:
            raise NotKept("git's filter for it failed") from error
        return raw if raw_fits and len(converted) != version.size else converted


def committed_blob(root: str, path: str) -> str | None:
    """HEAD's blob for a file on disk that has not changed since."""
    name, git = path[len(root) + 1 :], Git()
    try:
        blob = git.run(root, "rev-parse", "--verify", f"HEAD:./{name}")
        return blob.decode().strip() if blob == git.run(root, "hash-object", "--", name) else None
    except GitError:
        return None
