"""One running agent's conversation, as this process holds it between turns."""

import asyncio
from typing import NamedTuple

from ...state.protocol import Turn, TurnReply
from ...state.store.database import Store
from ...state.store.memories import Saved, cursor_ids, latest_memory, load_memory, next_cursor, save_memory
from ...state.store.memory import MEMORY_VERSION, Memory
from ..configuration import Configuration
from ..record.recorder import Recorder
from .ignored_files import IgnoredFiles

_MOST_SESSIONS = 20


class Rest(NamedTuple):
    """The model has been told everything. While the circumstances stay the same, so does the reply."""

    circumstances: tuple
    reply: TurnReply


class Conversation:
    def __init__(self) -> None:
        # Its syncs are answered one after another, in the order in which they came.
        self.lock = asyncio.Lock()
        self.ignored_files = IgnoredFiles()
        self.animate: frozenset[str] = frozenset()
        self.configuration: Configuration | None = None
        self.rest: Rest | None = None
        self._saved: Saved | None = None
        self._outside_writes = 0

    def recall(self, recorder: Recorder, turn: Turn, now: int) -> Memory | None:
        """A copy to work on, so that a turn that fails leaves nothing half changed. None if it is lost."""
        if not self._saved or recorder.outside_writes != self._outside_writes:
            self._outside_writes = recorder.outside_writes
            stored = latest_memory(recorder.store, turn.session, turn.agent)
            if stored and (not self._saved or stored.id > self._saved.id):
                self._saved = stored
        # If the session never got our last message, the same notes must come again.
        if not self._saved or self._saved.memory.cursor != turn.cursor:
            memory = self._from_cursor(recorder.store, turn, now)
            if not memory:
                return None
            self._saved = Saved(memory)
        return self._saved.memory.copy()

    @staticmethod
    def _from_cursor(store: Store, turn: Turn, now: int) -> Memory | None:
        saved = next(filter(None, (load_memory(store, id) for id in cursor_ids(turn.cursor))), None)
        if not saved and turn.cursor and turn.earlier is None:
            return None
        memory = saved.memory if saved else Memory(MEMORY_VERSION, started=now)
        session = turn.on_behalf_of or turn.session
        memory.sessions = tuple(dict.fromkeys((session, *memory.sessions)))[:_MOST_SESSIONS]
        memory.cursor = turn.cursor
        return memory

    def save(self, recorder: Recorder, turn: Turn, memory: Memory, id: int, is_delivered: bool) -> str | None:
        """Returns the cursor, if the session must store a new one."""
        assert self._saved
        saved, cursor = self._saved, None
        is_changed = memory != saved.memory or not saved.chain
        has_lost_notes = turn.in_view is not None or turn.withdrawn
        if is_delivered and (is_changed or has_lost_notes or cursor_ids(memory.cursor)[:1] != [saved.id]):
            cursor = memory.cursor = next_cursor(id, memory.cursor)
        if cursor or is_changed:
            new = self._saved = saved.followed_by(memory, id)
            recorder.storage.later(lambda store: save_memory(store, turn.session, turn.agent, saved, new))
        return cursor

    def next_id(self, now: int) -> int:
        """Ids rise, whatever the clock does."""
        return max(now, self._saved.id + 1) if self._saved else now

    @property
    def last_saved(self) -> Memory:
        assert self._saved
        return self._saved.memory
