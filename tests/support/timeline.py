"""An agent on the daemon's socket, without Pi, and our commands run in this process."""

import contextlib
import io
import os
from typing import NamedTuple
from unittest import mock

from pi_lookout.cli.parser import build_parser
from pi_lookout.state.base.errors import LookoutError

from .agent import Agent


class Worker(Agent):
    """An agent whose every tool call goes through, even when the daemon has just been killed."""

    def __init__(self, sandbox, repo, session, one_shot=False):
        super().__init__(sandbox, repo, session, one_shot)
        self.repo = repo

    def _ask(self, turn):
        reply = self._ask_whoever_answers(turn)
        # A kill just after a reply can lose the conversation's memory. The extension then asks again, too.
        return self._ask_whoever_answers(turn | {"earlier": []}) if reply.get("wants_earlier") else reply

    def _ask_whoever_answers(self, turn):
        try:
            return super()._ask(turn)
        except (OSError, ValueError):
            self.disconnect()
            with mock.patch.object(self, "one_shot", True):
                return super()._ask(turn)

    @property
    def told(self):
        return self.reply.get("message", "")

    def prompt(self, text="Go on."):
        super().prompt(text)
        return self

    @contextlib.contextmanager
    def running(self, command):
        tool = self.begin(kind="command", command=command)
        yield
        self.finish(tool)

    def sh(self, script):
        with self.running(script):
            self.repo.sh(script)

    def write(self, name, text):
        """As the write guard asks, it reads the file first, and writes again once told that it was deleted."""
        if (self.repo / name).exists():
            self.read(name)
        super().write(name, text)
        if self.blocked:
            super().write(name, text)
        assert not self.blocked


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
