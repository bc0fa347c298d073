"""Runs a command node."""

import contextlib
import os
import re
import select
import signal
import subprocess
import threading
import time
from typing import NamedTuple

from ..loadout.schema import CommandNode

_HEAD_BYTES, _TAIL_BYTES = 4_000, 12_000
_POLL = 0.05
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Our end of stdin closes if we are killed; the watcher then ends the command's whole group.
_SUPERVISOR = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec /bin/sh -c "$1" 3<&-'


class CommandResult(NamedTuple):
    status: int | None  # None after a timeout.
    report: str


class _Output:
    """The start and the end of any amount of output."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        excess = max(0, len(self._kept) - _HEAD_BYTES - _TAIL_BYTES)
        del self._kept[_HEAD_BYTES : _HEAD_BYTES + excess]
        self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        content = self._kept[:_HEAD_BYTES] + gap + self._kept[_HEAD_BYTES:]
        return _COLOURS.sub("", content.decode(errors="replace")).rstrip()


def run_command(node: CommandNode, cwd: str, cancelled: threading.Event) -> CommandResult:
    """Raises KeyboardInterrupt once `cancelled` is set."""
    output = _Output()
    with subprocess.Popen(
        ["/bin/sh", "-c", _SUPERVISOR, "sh", node.command],
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        assert process.stdout
        pipe = process.stdout.fileno()
        try:
            status = _follow(process, pipe, output, time.monotonic() + node.timeout_seconds, cancelled)
        finally:
            _end_group(process)
        # One read empties a pipe. Waiting for its end would wait for any daemon that the command started.
        if select.select([pipe], [], [], 0)[0]:
            output.add(os.read(pipe, 1 << 20))
    if status is None:
        ending = f"timed out after {node.timeout_seconds:g} s"
    else:
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    return CommandResult(status, f"`{node.command}` {ending}.\n{output.text()}".rstrip())


def _follow(
    process: subprocess.Popen[bytes], pipe: int, output: _Output, deadline: float, cancelled: threading.Event
) -> int | None:
    while process.poll() is None and (left := deadline - time.monotonic()) > 0:
        if cancelled.is_set():
            raise KeyboardInterrupt
        if select.select([pipe], [], [], min(left, _POLL))[0]:
            if chunk := os.read(pipe, 1 << 16):
                output.add(chunk)
            else:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(min(left, _POLL))
    return process.returncode


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, so that a command that is cut short can remove its locks."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(2)
