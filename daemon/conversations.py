"""The conversations that this process serves, and the record that they share."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any, TypeVar

import msgspec

from ..state.protocol import Inquiry, Turn
from ..state.store.memory import Memory
from .conversation.contents import Contents
from .conversation.conversation import Conversation
from .conversation.inquiries import answer
from .conversation.scene import Visitor
from .conversation.turn import Stage, take_turn
from .record.ledger import Moment
from .record.recorder import Recorder
from .trees.git.repository import Repository
from .trees.tree import Tree
from .workspace import Workspace

T = TypeVar("T")
_MOST_CONVERSATIONS = 64
_FIRST_TENDING_AFTER = 5.0
_IMPORT_DELAY = 0.05


class Conversations:
    def __init__(self, has_daemon: bool) -> None:
        self.recorder = Recorder(has_daemon)
        self._has_daemon = has_daemon
        self._contents = Contents(self.recorder)
        self._by_agent: dict[str, Conversation] = {}
        self._can_diff = not has_daemon

    async def _despite_store(self, work: Callable[[], Awaitable[T]]) -> T:
        """A store that fails never stops a tool."""
        try:
            return await work()
        except sqlite3.Error as error:
            self.recorder.storage.recover(error)
        return await work()

    def _conversation(self, agent: str) -> Conversation:
        self._by_agent[agent] = self._by_agent.pop(agent, None) or Conversation()
        if len(self._by_agent) > _MOST_CONVERSATIONS:
            del self._by_agent[next(iter(self._by_agent))]
        return self._by_agent[agent]

    async def take_turn(self, turn: Turn, home: Workspace, visitor: Visitor, wait: float) -> dict[str, Any]:
        turn.agent = turn.agent or turn.session
        conversation = self._conversation(turn.agent)
        stage = Stage(home, visitor, self.recorder, self._contents, wait, self._has_daemon)
        async with conversation.lock:
            reply = await self._despite_store(lambda: take_turn(stage, conversation, turn))
        if turn.tools and not self._can_diff:
            self._prepare_to_diff()
        return msgspec.to_builtins(reply)

    def _prepare_to_diff(self) -> None:
        """While the model thinks, so that no later turn waits for the import."""
        self._can_diff, loop = True, asyncio.get_running_loop()
        loop.call_later(_IMPORT_DELAY, lambda: loop.run_in_executor(None, import_module, "pygit2"))

    async def record(self, trees: list[Tree], late: list[Repository], as_of: int) -> None:
        async def work() -> None:
            self.recorder.refresh()
            look = self.recorder.look(Moment.SYNC, as_of)
            await self.recorder.record(trees, look)
            await self.recorder.record_blindly(late, look, [])
            self.recorder.storage.commit()

        await self._despite_store(work)

    def answer(self, inquiry: Inquiry, workspace: Workspace) -> dict[str, Any]:
        turn, recorder, memory = inquiry.turn, self.recorder, None
        with contextlib.suppress(sqlite3.Error):
            recorder.refresh()
            memory = Conversation().recall(recorder, turn, time.time_ns())
        return msgspec.to_builtins(answer(inquiry, workspace, memory or Memory(), recorder.storage.problem))

    def part_with(self, agent: str) -> None:
        """Its connection has closed. While one of its tools runs, it may only be about to connect again."""
        presence, conversation = self.recorder.presences.get(agent), self._by_agent.get(agent)
        with contextlib.suppress(sqlite3.Error):
            if presence and conversation:
                conversation.ignored_files.record_unreported(self.recorder, presence.claims)
            if presence and not (presence.claims and presence.is_alive):
                self.recorder.dismiss(agent)

    def close(self) -> None:
        for agent, presence in list(self.recorder.presences.items()):
            if self._has_daemon and presence.claims:
                self.part_with(agent)
        self.recorder.close()

    async def tend_store(self, interval: float) -> None:
        await asyncio.sleep(min(_FIRST_TENDING_AFTER, interval))
        while True:
            try:
                self.recorder.tend()
            except sqlite3.Error as error:
                self.recorder.storage.recover(error)
            await asyncio.sleep(interval)
