"""What `git status` says of a repository, and how it is asked so that its rows are the user's own."""

import asyncio
import time

from ....state.git.runner import Git
from ...stamps import stamp
from .config import Config
from .listing import ListedIndex
from .porcelain import Head, Status, literal, read_status
from .rows import Rows
from .tracked import Tracked
from .untracked import add_ignored, add_ignored_in_untracked_folders, covered_folders, fill_folders, list_others

# About 15,000 files.
_LARGEST_SMALL_INDEX = 1_500_000


def _is_small(index_file: str) -> bool:
    _, size, _ = stamp(index_file) or (0, 0, 0)
    return size <= _LARGEST_SMALL_INDEX


class Answers:
    def __init__(self, git: Git, root: str, too_wide: bool, tracked: Tracked) -> None:
        self.rows = Rows()
        self.head = Head()
        # False while the head's distance from its upstream may be that of an earlier head.
        self.is_counted = False
        # Grows whenever git has been asked.
        self.count = 0
        self.full_status_seconds = 0.0
        self._git = git
        self._root = root
        self._too_wide = too_wide
        self._tracked = tracked

    def move_head(self, head: Head) -> None:
        self.head, self.is_counted = head, True
        self.count += 1

    async def update(
        self, config: Config, pathspecs: list[str] | None, count_ahead: bool, listing: ListedIndex | None = None
    ) -> Status:
        """`pathspecs` is None for the whole tree, and empty for the branch alone. `listing` is updated meanwhile."""
        started, lists_files = time.time_ns(), not self._too_wide and pathspecs != []
        # A status that lists ignored files walks all of a crowd. Asking apart walks the tracked folders twice.
        asks_apart = lists_files and bool(pathspecs or self.rows.crowds or _is_small(config.index_file))
        asking = self._ask(config, pathspecs, count_ahead, list_ignored=lists_files and not asks_apart)
        if listing:
            status, others = await asyncio.gather(asking, listing.update(config, with_others=asks_apart))
        elif asks_apart:
            status, others = await asyncio.gather(asking, list_others(self._git, self._root, pathspecs))
        else:
            status, others = await asking, []
        if lists_files:
            add_ignored(status, others)
            await self._fill_folders(config, status, pathspecs, started)
            await add_ignored_in_untracked_folders(self._root, status)
        await self.rows.replace(status, pathspecs)
        old, was_counted = self.head, self.is_counted
        self.move_head(status.head if count_ahead else status.head._replace(ahead=old.ahead, behind=old.behind))
        self.is_counted = count_ahead or (was_counted and self.head == old)
        return status

    async def still_hold(self, config: Config) -> bool:
        status = await self._ask(config, None, count_ahead=False, list_ignored=False)
        await self._fill_folders(config, status, None, time.time_ns())
        return (status.rows, status.untracked) == (self.rows.tracked, self.rows.untracked)

    async def _fill_folders(self, config: Config, status: Status, pathspecs: list[str] | None, started: int) -> None:
        covered = await covered_folders(self._root, status, self._tracked, pathspecs)
        await fill_folders(self._git, self._root, status, covered, started, not config.lists_all_untracked)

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
        ignored = ["--ignored=matching"] if list_ignored else []
        status = await read_status(git, root, f"--untracked-files={untracked}", *ignored, *options)
        if status.untracked_in_submodule and not config.counts_untracked and untracked != "no":
            # Our asking for untracked files has made a submodule dirty that is clean to the user.
            status.rows = (await read_status(git, root, "--untracked-files=no", *options)).rows
        if pathspecs is None:
            self.full_status_seconds = time.monotonic() - started
        return status
