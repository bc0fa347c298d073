"""Keeps the record up to date: at each sync, and whenever a watched tree comes to rest."""

import asyncio
import contextlib
import os
import sqlite3
import time
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from ...state.base.paths import settings_file
from ...state.store.contents import keep_content
from ...state.store.database import Store
from ...state.store.expiry import expire, is_overdue
from ...state.store.migration import remove_released_caches
from ...state.store.policy import Policy, load_policy
from ...state.store.presences import Presence, read_presences, remove_presence, write_presence
from ...state.store.records import content_id
from ..stamps import Stamps
from ..tasks import start
from ..trees.git.repository import Repository
from ..trees.tree import Tree
from .attribution import Attribution
from .ledger import Ledger, Look, Moment
from .storage import Storage

_RETRY_DEFERRED = 0.3
# A sync often follows a first look or a change by an instant, and should not wait behind this.
_QUIET_DELAY = 0.005
_LONGEST_GIT_OPERATION = 60.0


class Recorder:
    """Any method may raise sqlite3.Error. Pass that to `storage.recover`, and try again."""

    def __init__(self, has_daemon: bool) -> None:
        self._has_daemon = has_daemon
        self._settings = Stamps([settings_file()], time.time_ns())
        self.policy: Policy = load_policy()
        self.presences: dict[str, Presence] = {}
        # Grows whenever any presence changes.
        self.announcements = 0
        # Grows whenever another process has written to the store.
        self.outside_writes = 0
        self._ledgers: dict[str, Ledger] = {}
        # A ledger lives as long as a tree that it records.
        self._holders: WeakKeyDictionary[Tree, Ledger] = WeakKeyDictionary()
        self._timers: dict[Tree, asyncio.TimerHandle] = {}
        remove_released_caches()
        self.storage = Storage(self.policy.limit, has_daemon, self._move_to)

    @property
    def store(self) -> Store:
        """With every write made."""
        return self.storage.flush()

    def _move_to(self, store: Store) -> None:
        for ledger in self._ledgers.values():
            ledger.move_to(store)
        for presence in self.presences.values():
            write_presence(store, presence)

    def refresh(self) -> None:
        """Takes up changed settings, and what other processes have written."""
        if self._settings.changed({}):
            self._settings = Stamps([settings_file()], time.time_ns())
            self.policy = load_policy(self.policy)
        if self.storage.has_news(self.policy.limit):
            self.outside_writes += 1
            self.presences = read_presences(self.store)
            for ledger in self._ledgers.values():
                ledger.is_stale = True
        if self.store.used > self.store.limit or is_overdue(self.store, self.policy.days):
            self._expire()

    def _expire(self) -> None:
        watched = {ledger.root for tree, ledger in self._holders.items() if not tree.retired}
        self._ledgers = {root: ledger for root, ledger in self._ledgers.items() if root in watched}
        expire(self.store, self.policy.days, list(map(os.fsencode, watched)))

    def refresh_if_touched(self) -> None:
        if not self.storage.seems_untouched:
            self.refresh()

    def ledger(self, root: str) -> Ledger:
        if root not in self._ledgers:
            self._ledgers[root] = Ledger(root)
        return self._ledgers[root]

    def keep(self, root: str, path: str, data: bytes) -> None:
        if self.policy.keeps(root, path):
            keep_content(self.store, content_id(data), data, path)

    def announce(self, presence: Presence) -> None:
        if self.presences.get(presence.agent) != presence:
            self.presences[presence.agent] = presence
            self.announcements += 1
            self.storage.later(lambda store: write_presence(store, presence))

    def dismiss(self, agent: str) -> None:
        if self.presences.pop(agent, None):
            self.announcements += 1
            self.storage.later(lambda store: remove_presence(store, agent))

    def look(self, moment: Moment, as_of: int, presence: Presence | None = None) -> Look:
        """`presence` stands in for the one that its agent last announced."""
        presences = self.presences | {presence.agent: presence} if presence else self.presences
        return Look(self.storage, self.policy, Attribution(presences.values()), moment, as_of)

    async def record(self, trees: Iterable[Tree], look: Look) -> None:
        for tree in trees:
            ledger = self.ledger(tree.root)
            self._holders[tree] = ledger
            await ledger.advance(tree, look)
            # One-shot runs may be recording side by side. Only the first to write a change is heard.
            while not self._has_daemon and self._was_overtaken(ledger):
                await ledger.advance(tree, look)
            if ledger.deferred:
                self.on_quiet(tree, _RETRY_DEFERRED)
        if look.moment is Moment.BEFORE_TOOL and self.storage.is_behind:
            self.storage.commit()

    async def record_blindly(self, trees: list[Repository], look: Look, named: list[str]) -> None:
        """For trees that git gives no answer for. `named`: what tools visibly change. The caller commits."""
        look = look._replace(attribution=look.attribution.without_overdue())
        for tree in trees:
            ledger = self._holders[tree] = self.ledger(tree.root)
            inside = [path[len(tree.root) + 1 :] for path in named if path.startswith(tree.root + "/")]
            await ledger.advance_blindly(tree, look, inside)

    def _was_overtaken(self, ledger: Ledger) -> bool:
        self.storage.flush()
        return ledger.is_stale

    def on_quiet(self, tree: Tree, delay: float = _QUIET_DELAY) -> None:
        if tree not in self._timers:
            loop = asyncio.get_running_loop()
            self._timers[tree] = loop.call_later(delay, lambda: start(self._record_at_rest(tree)))

    async def _record_at_rest(self, tree: Tree) -> None:
        del self._timers[tree]
        if tree.retired or tree.error or not tree.snapshot:
            return
        if _git_is_at_work(tree):
            self.on_quiet(tree, _RETRY_DEFERRED)
            return
        try:
            self.refresh()
            await self.record([tree], self.look(Moment.QUIET, time.time_ns()))
        except sqlite3.Error as error:
            self.storage.recover(error)

    def tend(self) -> None:
        """Expires what is old, and forgets the trees and agents that have gone."""
        self.refresh()
        for presence in list(self.presences.values()):
            if not presence.is_alive:
                self.dismiss(presence.agent)
        self._expire()

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
        self.storage.commit()
        self.store.close()


def _git_is_at_work(tree: Tree) -> bool:
    """Half way through a checkout, every swapped file looks like uncommitted work."""
    # It may have ended while the last refresh ran.
    if any(events.index or events.refs for events in tree.schedule.pending):
        return True
    if isinstance(tree, Repository) and tree.config:
        with contextlib.suppress(OSError):
            return 0 <= time.time() - os.stat(f"{tree.config.dirs.own}/index.lock").st_ctime < _LONGEST_GIT_OPERATION
    return False
