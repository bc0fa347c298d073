"""What the files around a folder say of it: its layout and its configuration."""

import asyncio
import os

from ..state.git.runner import Git
from .configuration import Configuration
from .layout import Layout, LayoutFinder
from .stamps import StampCache
from .tasks import in_thread
from .watching.mounts import remote_mount_of


class Place:
    def __init__(self, cwd: str, git: Git, agent_dir: str, trusted: bool) -> None:
        self.layout = Layout(cwd)
        self.configuration = Configuration(cwd)
        self.remote_mount = remote_mount_of(cwd)
        self._cwd = cwd
        self._git = git
        self._agent_dir = agent_dir
        self._trusted = trusted
        self._finder = LayoutFinder(cwd, git)
        self._lock = asyncio.Lock()

    @property
    def has_vanished(self) -> bool:
        """A remote folder is not asked, since its mount may be dead."""
        return not self.remote_mount and not os.path.isdir(self._cwd)

    @property
    def git(self) -> Git:
        """As it runs in the client's shell, though we start it at the top of each working tree."""
        if self.layout.repository and self.layout.git_dir:
            return self._git.aimed(GIT_DIR=self.layout.git_dir, GIT_WORK_TREE=self.layout.repository)
        return self._git.aimed()

    def is_current(self, stamps: StampCache) -> bool:
        return not self._lock.locked() and not self.configuration.changed(stamps) and self._finder.still_holds()

    async def read_again(self) -> None:
        """In a thread, since thousands of rules take long to compile."""
        async with self._lock:
            self.layout, self.configuration = await in_thread(self._read)

    def _read(self) -> tuple[Layout, Configuration]:
        layout, configuration = self._finder.find(), self.configuration
        if configuration.changed({}) or layout.project != configuration.folder:
            configuration = Configuration(layout.project)
            configuration.read(self._cwd, self._agent_dir, self._trusted, self.configuration)
        return layout, configuration
