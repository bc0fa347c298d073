"""Answers requests. The daemon and a one-shot run differ only in having a watcher and a folder for state files."""

import os
import time
from collections.abc import Hashable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from ..state.base.errors import LookoutError
from ..state.base.paths import pi_agent_dir
from ..state.client import outside_conversation
from ..state.git.runner import Git
from ..state.journal import Memory
from ..state.pi_trust import pi_trusts
from ..state.protocol import Request, Turn
from .conversation.turn import Conversation
from .log import log
from .state_file import StateFile, encode
from .trees.pool import Pool
from .trees.tree import Tree
from .watching.watcher import Watcher
from .workspace import Workspace

_MOST_WORKSPACES = 1000
_MOST_CONVERSATIONS = 64


@dataclass
class Registration:
    workspace: Workspace
    last_used: float


class Client:
    """What a connection has said of itself, so that later requests can leave it out."""

    def __init__(self) -> None:
        self.opening: Request | None = None
        self.registration: Registration | None = None
        self.generation = 0


def _fits_system_call(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def _check(request: Request) -> None:
    if request.cwd is not None and not (os.path.isabs(request.cwd) and _fits_system_call(request.cwd)):
        raise LookoutError('Bad request: "cwd" must be an absolute path.')
    if request.env and (
        "=" in "".join(request.env) or not _fits_system_call("".join([*request.env, *request.env.values()]))
    ):
        raise LookoutError('Bad request: "env" is not an environment.')
    for tool in request.turn.tools if request.turn else ():
        if not _fits_system_call(tool.path):
            raise LookoutError('Bad request: the "path" of a tool is not a path.')


class Lookout:
    def __init__(self, watcher: Watcher | None, states_dir: str | None) -> None:
        self.pool = Pool(watcher)
        self.registrations: dict[Hashable, Registration] = {}
        self._states_dir = states_dir
        self._conversations: dict[str, Conversation] = {}

    async def sync(self, request: Request, client: Client) -> str:
        """Returns the reply as JSON."""
        _check(request)
        if request.cwd is not None:
            client.opening = request
        if not client.opening:
            raise LookoutError('Bad request: the first sync of a connection needs "cwd".')
        registration = client.registration
        if request is client.opening or not registration or not self._still_serves(registration, client.opening):
            registration = self._register(client.opening)
            registration.workspace.clients += 1
            self.detach(client)
            client.registration = registration
        workspace = registration.workspace
        trees = await workspace.sync(request.wait)
        reply = await self._take_turn(workspace, trees, request.turn) if request.turn else {}
        file = workspace.file
        if request.turn and not request.inline:
            # Writing the file takes longer than the rest of a sync, so Pi gets a newer state in the reply.
            with_state = not file.is_published and client.generation != file.generation
            if not file.is_published:
                workspace.publish_soon()
        else:
            # Whoever asks for the state itself may have found the file damaged.
            with_state = not file.publish(again=request.inline) or request.inline
        client.generation = reply["generation"] = file.generation
        if request is client.opening or request.inline:
            reply["state_file"] = file.path
        if request.detail:
            reply["detail"] = workspace.detail()
        return f'{encode(reply)[:-1]},"state":{file.text}}}' if with_state else encode(reply)

    @staticmethod
    def _still_serves(registration: Registration, opening: Request) -> bool:
        cwd = registration.workspace.cwd
        return opening.cwd == cwd or os.path.realpath(opening.cwd or "") == cwd

    def _register(self, request: Request) -> Registration:
        environment = outside_conversation(dict(os.environ) if request.env is None else request.env)
        cwd, git, agent_dir = os.path.realpath(request.cwd or ""), Git(environment), pi_agent_dir(environment)
        trusted = pi_trusts(cwd, agent_dir) if request.trusted is None else request.trusted
        key = cwd, git.identity, git.search_path, agent_dir, trusted
        if key not in self.registrations:
            name = sha256(ascii(key).encode()).hexdigest()[:16]
            file = StateFile(self._states_dir and f"{self._states_dir}/{name}.json")
            workspace = Workspace(cwd, git, agent_dir, trusted, self.pool, file)
            workspace.on_vanished = self.drop_unused
            self.drop_unused(keep=_MOST_WORKSPACES - 1)
            self.registrations[key] = Registration(workspace, 0)
            log.info("Registered {!r}", cwd)
        self.registrations[key].last_used = time.time()
        return self.registrations[key]

    def detach(self, client: Client) -> None:
        if registration := client.registration:
            registration.workspace.clients -= 1
            registration.last_used = time.time()
            client.registration = None
            if not os.path.isdir(registration.workspace.cwd):
                self.drop_unused()

    def drop_unused(self, since: float = 0, keep: int = _MOST_WORKSPACES) -> None:
        """Of the workspaces that no client holds: the vanished, those last used before `since`, and any excess."""
        for key, registration in sorted(self.registrations.items(), key=lambda item: item[1].last_used):
            unwanted = registration.last_used < since or len(self.registrations) > keep
            if not registration.workspace.clients and (unwanted or not os.path.isdir(registration.workspace.cwd)):
                self.registrations.pop(key).workspace.close()
                log.info("Dropped {!r}", registration.workspace.cwd)

    async def _take_turn(self, workspace: Workspace, trees: list[Tree], turn: Turn) -> dict[str, Any]:
        # Taken out while in use, so that a failure or a second request never sees it half changed.
        conversation = self._conversations.pop(turn.session, None)
        if not conversation or conversation.memory.cursor != turn.cursor:
            conversation = Conversation(Memory.load(turn.session, turn.cursor))
        reply = await conversation.sync(workspace, trees, turn)
        self._conversations[turn.session] = conversation
        if len(self._conversations) > _MOST_CONVERSATIONS:
            del self._conversations[next(iter(self._conversations))]
        return reply

    def close(self) -> None:
        for registration in self.registrations.values():
            registration.workspace.close()
        self.registrations.clear()
