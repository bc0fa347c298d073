"""Snapshots of a working tree, for diffs and for telling whose change is whose.

They are git trees in an index and object store of the cast's own, so the user's repository is only read. The same
store serves a jj repository and a folder with no repository at all.
"""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable

import msgspec

from ....state.base.errors import LookoutError
from ....state.git.runner import Git
from ..site import Site

LARGEST_STORED_FILE = 8 * 1024 * 1024
MOST_NEW_FILES = 100_000
_OPTIONS = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
_TIMEOUT = 600.0


class TreeVersion(msgspec.Struct):
    tree: str
    # Size and time of the untracked files that are private, too large or cannot be read, and the nested repositories.
    unstored: dict[str, str] = {}


def split_paths(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def folders_above(path: str) -> list[str]:
    return [path[: index + 1] for index, character in enumerate(path) if character == "/"]


def join_paths(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


class Snapshots:
    def __init__(self, site: Site, store: str) -> None:
        self._site = site
        self._store = store
        self._index = os.path.join(store, "index")
        self._own = Git()
        self._own.environment |= {"GIT_INDEX_FILE": self._index, "GIT_WORK_TREE": site.root}
        if site.has_git:
            self._own.environment["GIT_OBJECT_DIRECTORY"] = os.path.join(store, "objects")
        else:
            self._own.environment["GIT_DIR"] = store
        self._latest_tree: str | None = None
        # Files, and folders with a trailing slash, that were ignored. They stay out even if the rules change.
        self.private: set[str] = set()
        self._open()
        self._options = (*_OPTIONS, *self._own.hooks_off(site.root))

    def _open(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{self._index}.lock")  # Left by a kill; the cast's own lock keeps others out.
        os.makedirs(os.path.join(self._store, "objects", "info"), exist_ok=True)
        if not self._site.has_git:
            Git().run(self._store, "init", "--quiet", "--bare", "--template=")
            return
        with open(os.path.join(self._store, "objects", "info", "alternates"), "wb") as alternates:
            alternates.write(os.fsencode(self._git_path("objects")))
        # The user's index spares hashing every file. It is only valid with its own time, which copy2 keeps.
        if not os.path.exists(self._index):
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(self._git_path("index"), self._index)

    def _git_path(self, name: str) -> str:
        output = Git().run(self._site.root, "rev-parse", "--git-path", name)
        return os.path.join(self._site.root, os.fsdecode(output[:-1]))

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self._own.run(self._site.root, *self._options, *arguments, stdin=stdin, timeout=_TIMEOUT)

    def take(self) -> TreeVersion:
        listing = ("ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard", "--exclude=/.jj")
        rows = split_paths(self._git(*listing))
        new = [row[2:] for row in rows if row[0] == "?"]
        if len(new) > MOST_NEW_FILES:
            raise LookoutError(
                f"{self._site.root} has more than {MOST_NEW_FILES:,} files that git neither tracks nor ignores. "
                "Add the generated ones to .gitignore."
            )
        unstored = {path: mark for path in new if (mark := self._mark_if_unstored(path))}
        # Tracked paths go first: a file must leave the index before a folder of its name can enter.
        paths = [row[2:] for row in rows if row[0] != "?"] + [path for path in new if path not in unstored]
        self._update(list(dict.fromkeys(paths)))
        if paths or not self._latest_tree:
            self._latest_tree = self._git("write-tree", "--missing-ok").decode().strip()
        return TreeVersion(self._latest_tree, unstored)

    def _update(self, paths: list[str]) -> None:
        # update-index refuses a path whose folder has become a link.
        root = self._site.root
        folders = {os.path.dirname(os.path.join(root, path)) for path in paths}
        links = {folder for folder in folders if os.path.realpath(folder) != folder}
        gone = {path for path in paths if os.path.dirname(os.path.join(root, path)) in links}
        if gone:
            self._git("update-index", "--force-remove", "-z", "--stdin", stdin=join_paths(gone))
        if kept := [path for path in paths if path not in gone]:
            self._git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join_paths(kept))

    def _mark_if_unstored(self, path: str) -> str | None:
        if path.endswith("/"):
            return "repository"
        file = os.path.join(self._site.root, path)
        with contextlib.suppress(FileNotFoundError):
            info = os.lstat(file)
            is_unreadable = info.st_size > LARGEST_STORED_FILE or not os.access(file, os.R_OK)
            if (stat.S_ISREG(info.st_mode) and is_unreadable) or self.private.intersection(
                [path, *folders_above(path)]
            ):
                return f"{info.st_size} {info.st_mtime_ns}"
        return None

    def ignored(self) -> list[str]:
        """The ignored files, and the ignored folders with a trailing slash."""
        rows = self._git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        listed = split_paths(rows)
        # git also lists a folder that merely holds nothing but ignored files, and then lists those as well.
        parents = {path[: path.rfind("/", 0, -1) + 1] for path in listed}
        return [path for path in listed if path not in parents]

    def changed(self, old: TreeVersion, new: TreeVersion) -> set[str]:
        paths = {path for path, _ in old.unstored.items() ^ new.unstored.items()}
        if old.tree != new.tree:
            paths.update(split_paths(self._git("diff-tree", "-r", "-z", "--name-only", old.tree, new.tree)))
        return paths

    def diff(self, old: TreeVersion, new: TreeVersion, paths: set[str]) -> str:
        """The patch between two snapshots, for `paths` only."""
        if not paths:
            return ""
        if others := self.changed(old, new) - paths:
            new = TreeVersion(self._reverted(new.tree, old.tree, others), new.unstored)
        patch = self._git("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", old.tree, new.tree)
        unstored = sorted(paths & (old.unstored.keys() | new.unstored.keys()))
        return patch.decode(errors="replace") + "".join(f"Changed, but not shown: {path}\n" for path in unstored)

    def _reverted(self, tree: str, old_tree: str, paths: set[str]) -> str:
        """`tree` with `paths` as they were in `old_tree`. A list of pathspecs could outgrow the command line."""
        fields = split_paths(self._git("diff-tree", "-r", "-z", old_tree, tree))
        rows = [(info[1:].split(), path) for info, path in zip(fields[::2], fields[1::2], strict=True)]
        entries = [f"{info[0]} {info[2]}\t{path}" for info, path in rows if path in paths]
        self._own.environment["GIT_INDEX_FILE"] = f"{self._index}.{os.getpid()}"
        try:
            self._git("read-tree", tree)
            self._git("update-index", "-z", "--index-info", stdin=join_paths(entries))
            return self._git("write-tree", "--missing-ok").decode().strip()
        finally:
            self._own.environment["GIT_INDEX_FILE"] = self._index
