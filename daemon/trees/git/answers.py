"""What `git status` says of a repository, and how it is asked so that its rows are the user's own."""

import time

from ....state.git.runner import Git
from .config import Config
from .porcelain import Head, Status, list_untracked_folders, literal, read_status
from .rows import Rows


class Answers:
    def __init__(self, git: Git, root: str, too_wide: bool) -> None:
        self.rows = Rows()
        self.head = Head()
        # Grows whenever git has been asked.
        self.count = 0
        self.full_status_seconds = 0.0
        self._git = git
        self._root = root
        self._too_wide = too_wide

    def move_head(self, head: Head) -> None:
        self.head = head
        self.count += 1

    async def update(self, config: Config, pathspecs: list[str] | None, count_ahead: bool) -> Status:
        """`pathspecs` is None for the whole tree, and empty for the branch alone."""
        status = await self._ask(config, pathspecs, count_ahead, list_ignored=not self._too_wide)
        await self.rows.replace(status, pathspecs)
        old = self.head
        self.move_head(status.head if count_ahead else status.head._replace(ahead=old.ahead, behind=old.behind))
        return status

    async def still_hold(self, config: Config) -> bool:
        status = await self._ask(config, None, count_ahead=False, list_ignored=False)
        return (status.rows, status.untracked) == (self.rows.tracked, self.rows.untracked)

    async def _ask(self, config: Config, pathspecs: list[str] | None, count_ahead: bool, list_ignored: bool) -> Status:
        git, root, started = self._git, self._root, time.monotonic()
        untracked = "all" if config.lists_all_untracked else "normal"
        # Uncounted files are still listed, for reminders, unless that means walking a home folder.
        if pathspecs == [] or (self._too_wide and not config.counts_untracked):
            untracked = "no"
        options = ["--ahead-behind" if count_ahead else "--no-ahead-behind"]
        if git.is_wary:
            options.append("--ignore-submodules=dirty")  # Or git would run there, under that submodule's configuration.
        if pathspecs is not None:
            options += literal(pathspecs or [".git"])  # .git matches nothing.
        ignored = ["--ignored=matching"] if list_ignored and untracked != "no" else []
        status = await read_status(git, root, f"--untracked-files={untracked}", *ignored, *options)
        if status.untracked_in_submodule and not config.counts_untracked and untracked != "no":
            # Our asking for untracked files has made a submodule dirty that is clean to the user.
            status.rows = (await read_status(git, root, "--untracked-files=no", *options)).rows
        if untracked == "normal" and not self._too_wide:
            await list_untracked_folders(git, root, status)
        if pathspecs is None:
            self.full_status_seconds = time.monotonic() - started
        return status
