"""A child Pi as a process: starting it, hearing from it, and ending it with all that it started."""

import contextlib
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from ...state.base.paths import runtime_dir

_GRACE = 3.0
_POLL = 0.1


class ChildProcess(contextlib.ExitStack):
    """Pi's JSON events arrive on its stdout. Those of companion.ts arrive on a socket, which also carries answers."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self.enter_context(selectors.DefaultSelector())
        self._control: socket.socket | None = None
        self._process: subprocess.Popen[bytes]

    def start(self, command: Sequence[str], cwd: str, environment: Mapping[str, str]) -> Self:
        self._address = os.path.join(runtime_dir(), f"child-{os.urandom(4).hex()}")
        self._listener = self.enter_context(socket.socket(socket.AF_UNIX))
        self._listener.bind(self._address)
        self.callback(self._remove_address)
        self._listener.listen()
        self._stderr = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._stdin = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, **environment, "PI_LOOKOUT_RUNNER": self._address},
            stdin=self._stdin,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            start_new_session=True,
        )
        assert self._process.stdout
        self.enter_context(self._process.stdout)
        self.callback(self.end)
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._selector.register(self._process.stdout, selectors.EVENT_READ, bytearray())
        return self

    def give(self, task: str) -> None:
        """Pi reads its input only once its extensions have loaded, and companion.ts waits for our first answer."""
        self._stdin.write(task.encode(errors="replace"))
        self._stdin.seek(0)

    def _remove_address(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._address)

    def _accept(self) -> None:
        self._control = self.enter_context(self._listener.accept()[0])
        self._selector.unregister(self._listener)
        self._remove_address()
        self._selector.register(self._control, selectors.EVENT_READ, bytearray())

    def _read(self, source: selectors.SelectorKey) -> list[dict[str, Any]]:
        try:
            chunk = os.read(source.fd, 1 << 16)
        except ConnectionError:
            chunk = b""
        if not chunk:
            self._selector.unregister(source.fileobj)
        source.data.extend(chunk)
        if b"\n" not in chunk:
            return []
        *lines, source.data[:] = source.data.split(b"\n")
        events = []
        for line in lines:
            with contextlib.suppress(ValueError):  # A wrapper script may print lines of its own.
                events.append(json.loads(line))
        return [event for event in events if isinstance(event, dict)]

    def receive(self) -> list[dict[str, Any]] | None:
        """The events of a short wait, or None once Pi has exited and all have been read."""
        if set(self._selector.get_map()) <= {self._listener.fileno()}:
            self._wait(_POLL)
        exited = self._process.poll() is not None
        ready = self._selector.select(0 if exited else _POLL)
        events = []
        for source, _ in ready:
            if source.fileobj is self._listener:
                self._accept()
            else:
                events += self._read(source)
        return None if exited and not ready else events

    def _wait(self, seconds: float) -> None:
        # Popen.wait backs off to 50 ms between looks, and the caller would pay for that.
        deadline = time.monotonic() + seconds
        while self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.001)

    def answer(self, value: object) -> None:
        assert self._control
        with contextlib.suppress(ConnectionError):
            self._control.sendall(json.dumps(value).encode() + b"\n")

    def end(self) -> None:
        """SIGTERM comes first, because Pi then kills its running commands, which have groups of their own."""
        if self._process.poll() is None:
            self._signal_group(signal.SIGTERM)
            self._wait(_GRACE)
        self._signal_group(signal.SIGKILL)
        self._process.wait()

    def _signal_group(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)

    def exit_problem(self) -> str | None:
        status = self._process.returncode
        if status == 0:
            return None
        return f"Pi was killed by signal {-status}." if status < 0 else f"Pi exited with status {status}."

    def last_words(self) -> str:
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - 2000))
        return self._stderr.read().decode(errors="replace").strip()


def end_commands_of(session_id: str) -> None:
    """Kills what a session's bash tool left behind: background jobs, or everything if Pi was killed."""
    end_commands_with("PI_SESSION_ID", session_id)


def end_commands_with(variable: str, value: str) -> None:
    """Of any session. A daemon that one of them started has no session, and serves others too."""
    for pid, environment in _found_by_psutil() if sys.platform == "darwin" else _found_in_proc():
        if pid != os.getpid() and "PI_SESSION_ID" in environment and environment.get(variable) == value:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)


def _found_in_proc() -> Iterator[tuple[int, dict[str, str]]]:
    for pid in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            entries = (entry.partition("=") for entry in os.fsdecode(file.read()).split("\0"))
            yield int(pid), {name: value for name, _, value in entries}


def _found_by_psutil() -> Iterator[tuple[int, dict[str, str]]]:
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            yield process.pid, process.environ()
