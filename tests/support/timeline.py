"""An agent on the daemon's socket, without Pi, and our commands run in this process."""

import contextlib
import io
import itertools
import os
import time
from typing import NamedTuple
from unittest import mock

from pi_lookout.cli.parser import build_parser
from pi_lookout.state.base.errors import LookoutError
from pi_lookout.state.store.records import content_id

from .fallback_client import FallbackClient

_numbers = itertools.count()


class Agent:
    """Reports its prompts and tool calls as the extension does."""

    def __init__(self, sandbox, repo, session):
        self.repo = repo
        self.session = session
        self.client = FallbackClient(sandbox, session, f"agent-{next(_numbers)}", deadline=60)
        # What the model was last told.
        self.told = ""
        self._prompt = {}

    def _turn(self, phase, **fields):
        reply = self.client.turn(self.repo, phase, prompt=self._prompt, **fields)
        self.told = reply.get("message", "")
        return reply

    def prompt(self, text="Go on."):
        self._prompt = {"id": f"prompt-{next(_numbers)}@{time.time_ns()}", "text": text}
        self._turn("prompt")
        return self

    def begin(self, kind, **fields):
        """Returns the call, or None if it is blocked."""
        call = {"kind": kind, "id": f"call-{next(_numbers)}", "started": time.time() * 1000, **fields}
        return None if self._turn("before_tools", starting=call).get("block") else call

    def finish(self, call, **fields):
        self._turn("after_tools", tools=[call | {"ended": time.time() * 1000, **fields}])

    @contextlib.contextmanager
    def running(self, command):
        call = self.begin("command", command=command)
        yield
        self.finish(call)

    def sh(self, script):
        with self.running(script):
            self.repo.sh(script)

    def write(self, name, text):
        """Reads the file first, as the write guard asks."""
        file = self.repo / name
        if file.exists():
            read = {"kind": "read", "id": f"call-{next(_numbers)}", "path": str(file), "started": time.time() * 1000}
            self.finish(read, digest=content_id(file.read_bytes()), whole=True, signature=_signature(file))
        fields = {"path": str(file), "digest": content_id(text.encode())}
        if not (call := self.begin("write", **fields)):
            # The guard tells it once that the file has been deleted.
            self._turn("after_tools")
            call = self.begin("write", **fields)
        assert call, f"the write of {name} was blocked"
        self.finish(call, signature=_signature(self.repo.write(name, text)))


def _signature(file):
    info = file.stat()
    return f"{info.st_mtime_ns}:{info.st_size}"


class Result(NamedTuple):
    status: int
    # Standard output and standard error.
    text: str


def run_here(cwd, *arguments, session=""):
    """For a test with the `in_sandbox` fixture. It spares a start of Python for each command."""
    output = io.StringIO()
    with (
        contextlib.chdir(cwd),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
        mock.patch.dict(os.environ, {"PI_SESSION_ID": session} if session else {}),
    ):
        options = build_parser(arguments[0]).parse_args(list(map(str, arguments)))
        try:
            status = options.run(options)
        except LookoutError as error:
            return Result(1, str(error))
    return Result(status, output.getvalue())
