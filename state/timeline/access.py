"""The store as one command sees it: from a folder, and perhaps from a conversation."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator

from ..base.errors import LookoutError
from ..base.paths import ancestors, is_within, typed_command
from ..base.text import safe_line
from ..store.database import Store, is_damage, store_file
from ..store.policy import Policy, load_policy
from ..store.ranges import WITHIN, within
from ..store.records import Step
from ..store.steps import select_steps

_PATIENCE = 30.0
_LARGEST_ID = (1 << 63) - 1


class Timeline:
    def __init__(self, store: Store, policy: Policy, cwd: str, session: str, record: Callable[[str], None]) -> None:
        self.store = store
        self.policy = policy
        self.cwd = os.path.realpath(cwd)
        # The conversation that asks. Empty in a person's shell.
        self.session = session
        self._record = record
        self._recorded: set[str] = set()

    def look_again(self) -> None:
        """Files may have changed since the record was last brought up to date."""
        self._recorded.clear()

    def bring_up_to_date(self, roots: Iterable[str]) -> None:
        for root in roots:
            if root not in self._recorded and os.path.isdir(root) and not os.path.islink(root):
                self._recorded.add(root)
                self._record(root)

    def root_of(self, path: str) -> str | None:
        """The nearest recorded tree at or above a path, unless a repository without a record comes first."""
        for folder in ancestors(path):
            if self.store.number("SELECT count(*) FROM trees WHERE root = ?", os.fsencode(folder)):
                return folder
            if os.path.lexists(os.path.join(folder, ".git")):
                break
        return None

    def roots_here(self) -> list[str]:
        """The repository around the current folder with those inside it, or else its plain tree and its checkouts."""
        around = self.root_of(self.cwd)
        rows = self.store.sql.execute("SELECT root FROM trees")
        roots = [os.fsdecode(root) for (root,) in rows]
        if around and os.path.lexists(os.path.join(around, ".git")):
            return [root for root in roots if is_within(root, around)]
        return [root for root in roots if root == around or os.path.dirname(root) == self.cwd]

    def resolve(self, name: str) -> str:
        """A path as the record spells it. A link may lead to it, or may since have replaced one of its folders."""
        if not name:
            raise LookoutError("An empty path names no file.", "Give . for the current folder.", "bad path")
        typed = os.path.normpath(os.path.join(self.cwd, name))
        in_real_folder = os.path.join(os.path.realpath(os.path.dirname(typed)), os.path.basename(typed))
        for path in (typed, in_real_folder, os.path.realpath(typed)):
            if self.store.number(f"SELECT EXISTS (SELECT 1 FROM changes WHERE {WITHIN})", *within(path)):
                return path
        return in_real_folder

    def locate(self, names: Iterable[str]) -> list[str]:
        """Resolves paths, with the record of their trees up to date."""
        names = list(names)
        self.bring_up_to_date(filter(None, (self.root_of(self.resolve(name)) for name in names)))
        return [self.resolve(name) for name in names]

    def step(self, number: int) -> Step:
        found = select_steps(self.store, "WHERE id = ?", number) if 0 < number <= _LARGEST_ID else []
        if not found:
            remedy = f"It may have expired. `{typed_command()} timeline` lists the steps."
            raise LookoutError(f"There is no step {number}.", remedy, "unknown step")
        return found[0]

    def shown(self, path: str) -> str:
        """From the current folder, where that is short."""
        relative = os.path.relpath(path, self.cwd)
        return safe_line(relative if len(relative) <= len(path) else path)


def is_named(path: str, named: Iterable[str]) -> bool:
    return any(is_within(path, name) for name in named)


@contextlib.contextmanager
def open_timeline(cwd: str, session: str, record: Callable[[str], None]) -> Iterator[Timeline]:
    """`record` brings the record of one tree up to date."""
    policy = load_policy()
    try:
        with contextlib.closing(Store(policy.limit, _PATIENCE)) as store:
            yield Timeline(store, policy, cwd, session, record)
    except sqlite3.Error as error:
        if is_damage(error):
            remedy = f"`sqlite3 FILE .recover` may read it. `{typed_command()} timeline forget --all` erases it."
            raise LookoutError(f"The store {store_file()} is damaged.", remedy, "damaged store") from error
        remedy = "Check that its disk has room, and try again."
        raise LookoutError(f"The store {store_file()} failed: {error}.", remedy, "store failed") from error
