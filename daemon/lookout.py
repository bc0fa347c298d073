"""Answers requests. The daemon and a one-shot run differ only in having a watcher and a folder for state files."""

import os
import time
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from ..state.base.errors import LookoutError
from ..state.base.paths import pi_agent_dir
from ..state.base.text import safe_line
from ..state.client import outside_conversation
from ..state.git.runner import Git
from ..state.hosts import too_old
from ..state.pi_trust import pi_trusts
from ..state.protocol import Request
from .log import log
from .named_files import named_files
from .state_file import StateFile
from .trees.pool import Pool
from .watching import privacy
from .watching.mounts import remote_mount_of, require_answer
from .watching.watcher import Watcher
from .workspace import Workspace

if TYPE_CHECKING:
    from .conversations import Conversations

_MOST_WORKSPACES = 1000


@dataclass
class Registration:
    workspace: Workspace
    last_used: float


class Client:
    """What a connection has said of itself, so that later requests can leave it out."""

    def __init__(self) -> None:
        self.opening: Request | None = None
        self.registration: Registration | None = None
        # The other working trees that its turns have gone to, and the agents that it has spoken for.
        self.visited: dict[str, Registration] = {}
        self.agents: set[str] = set()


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
    turn = request.turn
    for tool in (*turn.tools, *(turn.earlier or ()), turn.starting) if turn else ():
        if tool and not (_fits_system_call(tool.path) and (tool.is_command or os.path.isabs(tool.path))):
            raise LookoutError('Bad request: the "path" of a tool is not a path.')
        if tool and not _fits_system_call(tool.command):
            # No shell can be given it, and the paths in it would fail every system call.
            tool.kind, tool.command = "other", ""


class Lookout:
    def __init__(self, watcher: Watcher | None, states_dir: str | None) -> None:
        self.pool = Pool(watcher)
        self.registrations: dict[Hashable, Registration] = {}
        self._states_dir = states_dir
        if states_dir:
            self.pool.on_quiet = self.conversations.recorder.on_quiet

    @cached_property
    def conversations(self) -> "Conversations":
        """A one-shot run that only wants the state is spared the store and its imports."""
        from .conversations import Conversations

        return Conversations(has_daemon=self._states_dir is not None)

    async def sync(self, request: Request, client: Client) -> dict[str, Any]:
        _check(request)
        if request.pi_version and (problem := too_old(request.pi_version)):
            return {"off": safe_line(f"{problem.text} It is off until then. {problem.remedy}")}
        # Even resolving a path on a dead mount would hold up every other client.
        if request.cwd and (mount := remote_mount_of(request.cwd)):
            await require_answer(mount, request.wait)
        if privacy.HAS_PRIVACY_CONTROLS and self._states_dir and (denial := await self._denial(request, client)):
            return {"error": denial, "denied": True}
        workspace = self._workspace_for(request, client)
        assert client.opening
        if request.turn:
            client.agents.add(request.turn.agent or request.turn.session)
            if self.pool.watcher:
                self.pool.watcher.keep_in_sight(named_files(request.turn, workspace.cwd))
            visits = Visits(self, client, client.opening)
            reply = await self.conversations.take_turn(request.turn, workspace, visits, request.wait)
            visits.end_others()
            return reply | self._state_reply(request, workspace, True) if request.inline else reply
        as_of = time.time_ns()
        trees = await workspace.sync(request.wait)
        if request.record:
            await self.conversations.record(
                trees, [tree for tree in workspace.unanswered(trees) if tree.can_be_walked], as_of
            )
        if request.inquiry:
            return self.conversations.answer(request.inquiry, workspace)
        return self._state_reply(request, workspace, request is client.opening)

    async def _denial(self, request: Request, client: Client) -> str | None:
        """It is looked into at each request until the client has its workspace."""
        if request.cwd is None and client.registration:
            return None
        opening = request if request.cwd else client.opening
        denial = opening and opening.cwd and await privacy.denial(opening.cwd)
        if denial:
            self.detach(client)
            client.opening = opening
        return denial

    @staticmethod
    def _state_reply(request: Request, workspace: Workspace, names_file: bool) -> dict[str, Any]:
        file = workspace.file
        # Whoever asks for the state itself may have found the file damaged.
        is_published = file.publish(again=request.inline)
        reply: dict[str, Any] = {"generation": file.generation}
        if names_file or request.inline:
            reply["state_file"] = file.path
        if request.detail:
            from ..state.store.usage import store_usage

            reply["detail"] = workspace.detail() | {"timeline": store_usage()}
        if request.inline or not is_published:
            reply["state"] = file.state
        return reply

    def _workspace_for(self, request: Request, client: Client) -> Workspace:
        if request.cwd is not None:
            client.opening = request
        if not client.opening:
            raise LookoutError('Bad request: the first sync of a connection needs "cwd".')
        registration = client.registration
        if request is client.opening or not registration or not self._still_serves(registration, client.opening):
            registration = self.hold(client.opening)
            self.detach(client)
            client.registration = registration
        return registration.workspace

    @staticmethod
    def _still_serves(registration: Registration, opening: Request) -> bool:
        cwd = registration.workspace.cwd
        return opening.cwd == cwd or os.path.realpath(opening.cwd or "") == cwd

    def hold(self, request: Request) -> Registration:
        """Its workspace stays until it is released."""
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
        self.registrations[key].workspace.clients += 1
        return self.registrations[key]

    def release(self, registration: Registration) -> None:
        registration.workspace.clients -= 1
        registration.last_used = time.time()
        if registration.workspace.has_vanished:
            self.drop_unused()

    def detach(self, client: Client) -> None:
        held = [*filter(None, [client.registration]), *client.visited.values()]
        client.registration, client.visited = None, {}
        for registration in held:
            self.release(registration)

    def part_with(self, client: Client) -> None:
        self.detach(client)
        for agent in client.agents:
            self.conversations.part_with(agent)

    def drop_unused(self, since: float = 0, keep: int = _MOST_WORKSPACES) -> None:
        """Of the workspaces that no client holds: the vanished, those last used before `since`, and any excess."""
        for key, registration in sorted(self.registrations.items(), key=lambda item: item[1].last_used):
            unwanted = registration.last_used < since or len(self.registrations) > keep
            if not registration.workspace.clients and (unwanted or registration.workspace.has_vanished):
                self.registrations.pop(key).workspace.close()
                log.info("Dropped {!r}", registration.workspace.cwd)

    def close(self) -> None:
        for registration in self.registrations.values():
            registration.workspace.close()
        self.registrations.clear()
        if "conversations" in vars(self):
            self.conversations.close()


class Visits:
    """The other working trees that one turn goes to. They stay open for its client's next."""

    def __init__(self, lookout: Lookout, client: Client, opening: Request) -> None:
        self._lookout = lookout
        self._client = client
        self._opening = opening
        self._wanted: set[str] = set()

    @property
    def search_path(self) -> str | None:
        return (self._opening.env or os.environ).get("PATH")

    def is_trusted(self, root: str) -> bool:
        return pi_trusts(root, pi_agent_dir(self._opening.env or os.environ))

    def visit(self, root: str) -> Workspace:
        self._wanted.add(root)
        if root not in self._client.visited:
            self._client.visited[root] = self._lookout.hold(Request("sync", cwd=root, env=self._opening.env))
        return self._client.visited[root].workspace

    def end_others(self) -> None:
        for root in self._client.visited.keys() - self._wanted:
            self._lookout.release(self._client.visited.pop(root))
