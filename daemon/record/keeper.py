"""Reads a tree's changed files, and copies those that may be kept into the store."""

import asyncio
import os

from ...state.base.paths import parent_of
from ...state.store.contents import compress, is_kept, keep_content
from ...state.store.disk import OnDisk, read_from_disk
from ...state.store.policy import Policy
from ...state.store.records import LARGEST_KEPT, Version, content_id, unread_id
from ..stamps import changed_ns
from ..trees.contents import LARGEST_READ
from ..trees.dirty_files import DirtyFile, DirtyFiles
from ..trees.tree import Tree
from ..watching.folders import lineage
from .bulk import MOST_BYTES
from .editors_files import originals_of
from .git_objects import read_blob
from .storage import Storage

_MOST_STAGED = 500


class Keeper:
    """One pass over one tree. Paths are from its root."""

    def __init__(
        self, storage: Storage, policy: Policy, tree: Tree, huge_folders: set[str], ignored: DirtyFiles
    ) -> None:
        self._storage = storage
        self._policy = policy
        self._tree = tree
        self._huge_folders = huge_folders
        self._ignored = ignored
        self._bytes_left = 2 * MOST_BYTES
        self._staged_left = _MOST_STAGED

    def _is_bulk(self, path: str) -> bool:
        if path.endswith("/"):
            return True
        return bool(self._huge_folders) and not self._huge_folders.isdisjoint(lineage(parent_of(path)))

    def _is_allowed(self, path: str) -> bool:
        if any(original in self._ignored.files for original in originals_of(path)):
            return False  # An editor's copy of what may be a secret.
        return self._storage.store.is_on_disk and self._policy.keeps(self._tree.root, f"{self._tree.root}/{path}")

    def may_keep(self, path: str, size: int) -> bool:
        return size <= min(LARGEST_KEPT, self._bytes_left) and not self._is_bulk(path) and self._is_allowed(path)

    async def take(self, path: str, file: DirtyFile, earlier: Version, is_flood: bool) -> OnDisk:
        absolute = f"{self._tree.root}/{path}"
        if path.endswith("/"):
            signature = file.fingerprint.signature
            return OnDisk(Version(unread_id(signature), file.mode, file.size, signature), None, changed_ns(absolute))
        if is_flood or not self.may_keep(path, file.size):
            # Its hash still tells a change from a touch.
            return read_from_disk(absolute, -1 if self._is_bulk(path) else LARGEST_READ)
        self._bytes_left -= file.size
        content, signature = file.fingerprint
        if content and (data := self._tree.dirty.just_read.pop(content, None)) is not None:
            found, blob = OnDisk(Version(content, file.mode, len(data), signature), data, file.ctime_ns), b""
        elif file.size <= LARGEST_READ:
            found, blob = read_from_disk(absolute), b""
        else:
            found, blob = await asyncio.to_thread(_read_and_compress, absolute)
        if found.data is not None:
            content, data = found.version.content, found.data
            self._storage.later(lambda store: keep_content(store, content, data, absolute, earlier.content, blob))
        return found

    async def take_staged(self, path: str, blob: str) -> tuple[str, bool]:
        """Returns the id that it is kept under, and whether it is new to the store."""
        if is_kept(self._storage.flush(), blob) or not self._staged_left or not self._is_allowed(path):
            return blob, False
        self._staged_left -= 1
        data = await read_blob(self._tree, blob)
        if data is None:
            return blob, False
        content = content_id(data)
        is_new = not is_kept(self._storage.flush(), content)
        keep_content(self._storage.store, content, data, os.path.join(self._tree.root, path))
        return content, is_new


def _read_and_compress(path: str) -> tuple[OnDisk, bytes]:
    found = read_from_disk(path)
    return found, compress(found.data or b"")
