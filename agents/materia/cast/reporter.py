"""Tells the shared record what the engine itself does in the user's tree. A role's Pi reports its own tools."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Iterator
from typing import Any

import msgspec

from ....state import client
from ....state.base.errors import LookoutError
from ....state.base.paths import own_command, settings_file
from ....state.protocol import Prompt, ToolUse, Turn, TurnReply
from ....state.store.policy import load_policy
from ..site import Site

_WAIT = 60.0
_LONGEST_PROMPT = 200


def new_session() -> str:
    return f"materia-{os.urandom(8).hex()}"


def _prompt_text(request: str) -> str:
    return f"/materia run {request}"[:_LONGEST_PROMPT].replace("\0", " ").encode(errors="replace").decode()


def on_behalf_of(session: str, request: str) -> dict[str, str]:
    """The environment in which a Pi's work is recorded as this session's, under one prompt of the same id."""
    return {"PI_LOOKOUT_ON_BEHALF_OF": session, "PI_LOOKOUT_REQUEST": _prompt_text(request)}


def _now() -> float:
    return time.time() * 1000


class Reporter:
    def __init__(self, site: Site, session: str, request: str) -> None:
        self._site, self._session = site, session
        self._prompt = Prompt(session, _prompt_text(request))
        self._agent = new_session()
        self._last = TurnReply()
        self._cursor: str | None = None
        self._calls = 0
        self._has_daemon = True

    def _ask(self, **fields: Any) -> dict[str, Any]:
        request = {"op": "sync", "cwd": self._site.cwd, "wait": _WAIT, **msgspec.to_builtins(fields)}
        if self._has_daemon:
            try:
                return client.ask(request)
            except client.DaemonUnreachable:
                self._has_daemon = False
        result = subprocess.run(own_command("daemon", "once"), input=json.dumps(request).encode(), capture_output=True)
        if result.returncode:
            raise LookoutError(f"The timeline cannot be reached. {os.fsdecode(result.stderr[-500:]).strip()}")
        return json.loads(result.stdout)

    def _turn(self, phase: Any, **facts: Any) -> None:
        turn = Turn(self._agent, phase, self._agent, os.getpid(), self._session, self._cursor, self._prompt, **facts)
        turn.held, turn.earlier = self._last.held or {}, []
        self._last = msgspec.convert(self._ask(turn=turn), TurnReply)
        self._cursor = self._last.cursor or self._cursor

    def require_record(self) -> None:
        """Without it, the cast's work could not be told from the user's, nor a loss be put back."""
        site = self._site
        if not load_policy().is_on(site.root):
            remedy = f"Turn it on, or mend its settings, in {settings_file()}."
            raise LookoutError(f"A cast needs the timeline, which is off for {site.root}.", remedy)
        if not site.has_git and site.folder != site.root:
            cause = "Without a .git, the timeline would follow only part of this repository."
            raise LookoutError(cause, f"Start the cast in {site.root}.")
        self._turn("prompt")
        if site.root not in self._last.recorded:
            limit = "" if site.has_git else " Without a .git it follows no home folder, and at most 5,000 files."
            cause = f"A cast needs the timeline, which is not recording {site.root}.{limit}"
            raise LookoutError(cause, " ".join(self._last.problems) or "Run `pi-lookout doctor` there.")

    def catch_up(self) -> None:
        """Afterwards the store holds every change so far."""
        self._ask(record=True)

    @contextlib.contextmanager
    def running(self, tool: ToolUse) -> Iterator[None]:
        self._calls += 1
        tool.id, tool.started = str(self._calls), _now()
        self._turn("before_tools", starting=tool)
        try:
            yield
        finally:
            tool.ended = _now()
            self._turn("after_tools", tools=[tool])
