"""Hears when a tracked file gains a hard link. Its folder's watch does not, nor of a write through that link."""

import os

from ...watching.watcher import Release, Sink, Watcher

# It takes a watch for each file. In a larger repository, a new link is left to the periodic check.
MOST_FILES = 2000


class LinkWatch:
    def __init__(self, watcher: Watcher, root: str, sink: Sink) -> None:
        self._watcher = watcher
        self._root = root
        self._sink = sink
        self._releases: dict[str, Release] = {}

    def renew(self, path: str) -> bool:
        """Watches the file that has this path now. Returns whether it has another link already."""
        file, outdated = f"{self._root}/{path}", self._releases.pop(path, None)
        if release := self._watcher.watch_link_count(file, self._sink, path):
            self._releases[path] = release
        if outdated:
            outdated()
        try:
            return os.lstat(file).st_nlink > 1 and os.path.isfile(file)
        except OSError:
            return False

    def drop(self, path: str) -> None:
        if release := self._releases.pop(path, None):
            release()

    def close(self) -> None:
        for path in list(self._releases):
            self.drop(path)
