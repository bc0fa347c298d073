"""A workspace in the test's own process, for what the socket does not show."""

import asyncio
import contextlib
import os

from pi_lookout.daemon.state_file import StateFile
from pi_lookout.daemon.trees.pool import Pool
from pi_lookout.daemon.watching.inotify import InotifyWatcher
from pi_lookout.daemon.workspace import Workspace
from pi_lookout.state.git.runner import Git


class Bench:
    """The event loop runs only inside `run`, `sync` and `until`."""

    def __init__(self, sandbox, folder, watched):
        self.run = (loop := asyncio.new_event_loop()).run_until_complete
        self._loop = loop
        self.run(self._open(sandbox, os.fspath(folder), watched))

    async def _open(self, sandbox, folder, watched):
        self.pool = Pool(InotifyWatcher(None) if watched else None)
        self.workspace = Workspace(folder, Git(sandbox.env), str(sandbox.agent_dir), True, self.pool, StateFile(None))

    @property
    def tree(self):
        return self.workspace.trees[0]

    def sync(self, wait=60, **options):
        return self.run(self.workspace.sync(wait, **options))

    def dirty(self):
        self.sync()
        return self.tree.dirty.files

    def until(self, condition):
        async def poll():
            async with asyncio.timeout(30):
                while not condition():
                    await asyncio.sleep(0.005)

        self.run(poll())

    def close(self):
        self.workspace.close()
        for task in asyncio.all_tasks(self._loop):
            task.cancel()
        self.run(asyncio.sleep(0.01))
        if self.pool.watcher:
            self.pool.watcher.close()
        self._loop.close()


def bench(sandbox, folder, watched=True):
    return contextlib.closing(Bench(sandbox, folder, watched))
