"""Who is at work where, and which of their tool calls are under way. Every process that records a change reads this."""

import json
import os

import msgspec

from .database import Store
from .records import Call

MINUTE_NS = 60 * 10**9


class Claim(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a tool call may change. Times are milliseconds since the epoch."""

    call: Call
    started: float = 0
    ended: float = 0
    # A file tool's files, each with the content that it should have afterwards, or "" if that is not known.
    files: dict[str, str] = {}
    # The content that an edit found, and the signature that a finished tool left.
    before: str = ""
    signature: str = ""
    # A command's: the trees recorded just before it, the folders that it runs in, and what it visibly writes.
    roots: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    harmless: bool = False
    # It ended before the last sync, at which git gave no answer.
    is_overdue: bool = False
    # A restore, undo or redo has written its own step already.
    is_recorded: bool = False

    @property
    def is_on_folders(self) -> bool:
        return bool(self.roots or self.folders)


class Presence(msgspec.Struct, frozen=True, omit_defaults=True):
    """One running agent. Two of them can share a session."""

    agent: str
    pid: int
    # The sessions whose work it counts as its own: its own first, then those that it was forked from.
    sessions: tuple[str, ...] = ()
    # Where others should hear of it, and the minute in which it was last active.
    roots: tuple[str, ...] = ()
    active_at: int = 0
    claims: tuple[Claim, ...] = ()
    # One of its commands has begun since the model's last request.
    has_begun: bool = False
    # It works for whoever asked it, by a tool or by a command.
    is_maintainer: bool = False

    @property
    def is_alive(self) -> bool:
        try:
            os.kill(self.pid, 0)
        except OSError:
            return False
        return True


def read_presences(store: Store) -> dict[str, Presence]:
    rows = store.sql.execute("SELECT agent, presence FROM presences")
    return {agent: msgspec.convert(json.loads(presence), Presence) for agent, presence in rows}


def write_presence(store: Store, presence: Presence) -> None:
    store.begin()
    # Not msgspec's encoder, which refuses the surrogates in names that are not UTF-8.
    text = json.dumps(msgspec.to_builtins(presence))
    store.sql.execute("INSERT OR REPLACE INTO presences VALUES (?, ?)", (presence.agent, text))


def remove_presence(store: Store, agent: str) -> None:
    store.begin()
    store.sql.execute("DELETE FROM presences WHERE agent = ?", (agent,))
