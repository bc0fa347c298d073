"""macOS and others: one recursive stream of events for each repository.

The barrier is to write a cookie file in the git folder and wait to hear of it. Under load FSEvents lets a cookie
overtake earlier events, so the files that matter most are checked by stat as well.
"""

import asyncio
import os
from collections.abc import Iterable
from functools import partial

from ...state.base.paths import ancestors, is_within
from .feed import Covered, Feed
from .mounts import refuse_remote
from .streams import StreamEvent
from .watcher import Release, Sink, Unwatchable
from .witnesses import GitWitnesses, NamedFiles


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_misspelt(path: str) -> bool:
    """Whether the disk has it in another case or Unicode form."""
    folder, name = os.path.split(path)
    try:
        return os.path.lexists(path) and name not in os.listdir(folder)
    except OSError:
        return True


class PortableWatcher:
    may_miss_events = True

    def __init__(self) -> None:
        self._feeds: dict[Sink, Feed] = {}
        self._listeners: dict[str, list[tuple[Sink, str]]] = {}
        self._named = NamedFiles()

    def cover(self, root: str, git_dirs: tuple[str, ...], sink: Sink) -> Release:
        if not git_dirs:
            raise Unwatchable("This watcher needs a git folder, to prove that it has seen all events.")
        own, common = git_dirs
        refuse_remote((root, own, common))
        feed = self._feeds[sink] = self._feed_for({root, own, common})
        feed.covered.append(covered := Covered(root, own, sink, GitWitnesses(own, common)))
        return partial(self._uncover, covered)

    def _feed_for(self, folders: set[str]) -> Feed:
        # A submodule and its git folder are both within reach of the repository around it.
        for feed in self._feeds.values():
            if not feed.failure and all(map(feed.reaches, folders)):
                return feed
        return Feed(sorted(folder for folder in folders if folders.isdisjoint(ancestors(folder)[1:])), self._deliver)

    def _uncover(self, covered: Covered) -> None:
        feed = self._feeds.pop(covered.sink)
        feed.covered.remove(covered)
        if not feed.covered:
            feed.close()

    def watch(self, folder: str, sink: Sink, prefix: str) -> Release:
        # A tree whose feed has failed is told that events were lost, and so comes here to renew its watches.
        if (feed := self._feeds.get(sink)) and feed.failure:
            raise feed.failure
        if not _is_real_folder(folder):
            raise NotADirectoryError(folder)
        self._listeners.setdefault(folder, []).append((sink, prefix))
        return partial(self._release, folder, sink, prefix)

    def _release(self, folder: str, sink: Sink, prefix: str) -> None:
        self._listeners[folder].remove((sink, prefix))
        if not self._listeners[folder]:
            del self._listeners[folder]

    def watch_link_count(self, file: str, sink: Sink, path: str) -> None:
        """A stream cannot."""

    def keep_in_sight(self, files: Iterable[str]) -> None:
        for file in files:
            if any(feed.reaches(file) for feed in self._feeds.values()):
                self._named.add(file)

    def _deliver(self, change: StreamEvent) -> None:
        self._named.heard(change.path)
        folder, name = os.path.split(change.path)
        for sink, prefix in self._listeners.get(folder, ()):
            sink.changed(prefix + name, change.is_folder)
        for sink, prefix in self._listeners.get(change.path, ()) if change.is_gone else ():
            sink.folder_gone(prefix)

    async def barrier(self, roots: list[str]) -> None:
        waits = []
        for feed in set(self._feeds.values()):
            asked = [covered for covered in feed.covered if any(is_within(covered.root, root) for root in roots)]
            if asked and not feed.failure:
                waits.append(feed.catch_up(asked))
        await asyncio.gather(*waits)
        for file in self._named.take_changed(roots):
            self._announce(file)

    def _announce(self, file: str) -> None:
        """Stands in for an event that may be still to come: the file's own, or that of a new folder above it."""
        path = next((path for path in ancestors(file) if os.path.dirname(path) in self._listeners), None)
        if not path or (path != file and not os.path.lexists(path)):
            return
        if _is_misspelt(path):
            for feed in {feed for feed in self._feeds.values() if feed.reaches(path)}:
                feed.lose_events()
            return
        is_folder = _is_real_folder(path)
        if is_folder or path in self._listeners:
            self._deliver(StreamEvent(path, True, False))
        if not is_folder:
            self._deliver(StreamEvent(path, False, False))

    def close(self) -> None:
        for feed in set(self._feeds.values()):
            feed.close()
