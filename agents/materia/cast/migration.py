"""Moves what a cast of release 0.1 kept in `snapshots/` into its state and the shared store, once."""

import os
import shutil
import time
from itertools import pairwise

from ....state.store.contents import keep_content
from ....state.store.database import Store
from ....state.store.records import Version, content_id
from ....state.timeline.working_tree import read_in_tree
from ..presence import private_file
from ..site import Site
from .artifacts import Artifacts
from .plumbing import Plumbing, TreeEntry, split_paths
from .reading import open_store
from .records import CastState
from .released import ReleasedWork
from .work import UNKNOWN, CastChange, CastWork


def take_over_released(state: CastState, artifacts: Artifacts, site: Site) -> None:
    assert state.released
    folder, pulse = os.path.join(artifacts.folder, "snapshots"), private_file("pulse", artifacts.folder)
    task = next((task for task in state.tasks if task.status == "started"), state.whole).folder
    state.work.private, state.work.read_up_to = state.released.ignored_at_start, time.time_ns()
    with open_store() as store:
        snapshots = _Snapshots(store, site, folder, state.released)
        snapshots.copy_to(state.work, task)
        if state.released.writing:
            signs_of_life = (pulse, artifacts.path("events.jsonl"), artifacts.path(f"sessions/{state.step}.jsonl"))
            killed_at = max(map(os.path.getmtime, filter(os.path.exists, signs_of_life)), default=0)
            snapshots.copy_unsorted_to(state.work, task, killed_at)
        store.commit()
    state.released = None
    artifacts.save(state)
    shutil.rmtree(folder, ignore_errors=True)
    pulse.unlink(missing_ok=True)


class _Snapshots:
    def __init__(self, store: Store, site: Site, folder: str, released: ReleasedWork) -> None:
        self._store, self._site, self._released = store, site, released
        variables = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_WORK_TREE": site.root, "GIT_DIR": folder}
        if site.has_git:
            # The project may have moved since its alternates were written.
            objects = Plumbing(site.root).own_file("objects")
            variables |= {"GIT_DIR": f"{site.root}/.git", "GIT_OBJECT_DIRECTORY": f"{folder}/objects"}
            variables["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = objects
        self._git = Plumbing(site.root, **variables)

    def _on_disk(self, path: str) -> Version:
        return read_in_tree(self._site.root, f"{self._site.root}/{path}").version

    def _kept(self, path: str, entry: TreeEntry) -> Version:
        data = self._git.read(entry, path).data
        if data is None:
            return Version()
        keep_content(self._store, content_id(data), data, f"{self._site.root}/{path}")
        self._store.commit()
        return Version(content_id(data), entry.mode, len(data))

    def copy_to(self, work: CastWork, task: str) -> None:
        old = self._released
        paths = {path for path in old.ours if not path.endswith("/") and not work.is_private(path)}
        trees = [self._git.in_tree(one.tree, paths) for one in (old.start, old.task_base or old.start, old.latest)]
        for path in paths:
            versions = [self._kept(path, tree[path]) for tree in trees]
            if path in old.latest.unstored:
                versions[-1] = self._on_disk(path)
            if path in old.theirs:  # It was not recorded which lines were whose.
                work.add(path, CastChange(UNKNOWN, versions[-1], "cast", ""))
                continue
            for owner, (before, after) in zip(("", task), pairwise(versions), strict=True):
                work.add(path, CastChange(before, after, "cast", owner))

    def copy_unsorted_to(self, work: CastWork, task: str, killed_at: float) -> None:
        """What changed after the last snapshot, up to the kill."""
        listing = ("ls-files", "-z", "--modified", "--others", "--exclude-standard", "--exclude=/.jj")
        paths = {path for path in split_paths(self._git.run(*listing)) if not work.is_private(path)}
        for path, entry in self._git.in_tree(self._released.latest.tree, paths).items():
            now = read_in_tree(self._site.root, f"{self._site.root}/{path}")
            if now.changed_ns / 1e9 <= killed_at and path not in self._released.latest.unstored:
                maker = "cast" if self._released.writing == "any" and now.version.exists else "command"
                work.add(path, CastChange(self._kept(path, entry), now.version, maker, task))
