"""The bytes of a cast's versions, and the diffs between them."""

from collections.abc import Iterable

from ....state.diffs import diff_lines
from ....state.store.database import Store
from ....state.store.records import Version
from ....state.timeline.versions import File, NotKept, Versions, Wanted
from ....state.timeline.working_tree import read_in_tree
from .reading import open_store
from .work import CastWork


class Texts:
    def __init__(self, store: Store, root: str, wanted: Iterable[tuple[str, Version]]) -> None:
        self._root = root
        self._versions = Versions(store, (Wanted(root, f"{root}/{path}", version) for path, version in wanted))

    def read(self, path: str, version: Version) -> File:
        """Raises NotKept. A version that still stands on disk needs no copy."""
        file = f"{self._root}/{path}"
        try:
            return self._versions.read(self._root, file, version)
        except NotKept:
            now = read_in_tree(self._root, file)
            if now.data is None or not now.version.same_as(version):
                raise
            return File(now.data, version.mode)


def patch(path: str, before: File, after: File) -> str:
    old = "/dev/null" if before.data is None else f"a/{path}"
    new = "/dev/null" if after.data is None else f"b/{path}"
    has_new_mode = None not in (before.data, after.data) and not before.same_mode(after)
    modes = [f"old mode {before.mode:o}", f"new mode {after.mode:o}"] if has_new_mode else []
    hunks = diff_lines(before.data or b"", after.data or b"")
    return "\n".join([f"diff --git a/{path} b/{path}", *modes, f"--- {old}", f"+++ {new}", *hunks, ""])


def not_shown(path: str, reason: object) -> str:
    return f"Changed, but not shown: {path} ({reason})\n"


def diff_of(work: CastWork, root: str, task: str | None) -> str:
    """Of the cast's changes, or one task's. What others changed in the same files is not in it."""
    stretches = [(path, ends) for path in work.changed_paths(task) for ends in work.stretches(path, task)]
    pieces = []
    with open_store() as store:
        texts = Texts(store, root, ((path, version) for path, ends in stretches for version in ends))
        for path, (before, after) in stretches:
            try:
                if work.is_private(path):
                    raise NotKept("it or its original was ignored when the cast began")
                pieces.append(patch(path, texts.read(path, before), texts.read(path, after)))
            except NotKept as reason:
                pieces.append(not_shown(path, reason))
    return "".join(pieces) + "".join(not_shown(path, "in another repository") for path in sorted(work.nested))
