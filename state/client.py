"""Talks to the daemon, and starts or replaces it when need be. Imports are few, because `notes` waits for them."""

import _socket  # Importing `socket` makes `pi-lookout notes` 3.5 ms slower.
import json
import os
import time

from .base import paths
from .base.errors import LookoutError
from .version import VERSION

# How long the daemon may wait for git, and how much longer we wait for the daemon.
WAIT = 5.0
_PING_DEADLINE = 2.0
_START_DEADLINE = 10.0


class DaemonUnreachable(LookoutError):
    pass


class DaemonFrozen(DaemonUnreachable):
    pass


def outside_conversation(environment: dict[str, str]) -> dict[str, str]:
    """A child Pi's processes are found by this variable and ended with it. The daemon serves others too."""
    return {name: value for name, value in environment.items() if name != "PI_SESSION_ID"}


def _exchange(*requests: dict, version: str | None = VERSION) -> dict:
    """Pings first, so that a frozen daemon is known sooner than a slow git. Returns the last reply.

    A daemon that is older than `version` stops.
    """
    connection = _socket.socket(_socket.AF_UNIX)
    received, replies = b"", []
    try:
        connection.settimeout(_PING_DEADLINE)
        connection.connect(paths.socket_file())
        lines = [{"op": "ping", "version": version}, *requests]
        connection.sendall("".join(json.dumps(line) + "\n" for line in lines).encode())
        for _ in lines:
            while b"\n" not in received:
                if not (chunk := connection.recv(1 << 20)):
                    raise ConnectionResetError("it closed the connection")
                received += chunk
            line, _, received = received.partition(b"\n")
            replies.append(json.loads(line))
            if "error" in replies[0]:
                raise DaemonUnreachable(replies[0]["error"])
            connection.settimeout(max([request.get("wait", 0) for request in lines]) + _PING_DEADLINE)
        return replies[-1]
    except (TimeoutError, BlockingIOError) as error:
        raise DaemonFrozen("The daemon does not answer.", "Run `pi-lookout daemon start` to replace it.") from error
    except (OSError, ValueError) as error:
        raise DaemonUnreachable(f"The daemon cannot be reached: {error}.") from error
    finally:
        connection.close()


def daemon_status() -> dict:
    """Stops nothing and starts nothing, not even through a socket unit."""
    from .instance import holder

    status = {"pid": holder(), "answers": False, "socket": paths.socket_file(), "log": paths.log_file()}
    try:
        return status | _exchange(version=None) | {"answers": True} if status["pid"] else status
    except DaemonUnreachable:
        return status


def stop_daemon() -> int | None:
    from .instance import stop

    return stop()


def start_daemon(frozen: bool = False) -> dict:
    """Makes sure that a current daemon answers, and returns its answer. `frozen`: one has just missed its deadline."""
    import subprocess

    from . import instance

    process, suspect, since = None, instance.holder(), time.monotonic()
    if frozen and suspect:
        instance.stop(patience=0, only=suspect)
    deadline, failed_before = since + _START_DEADLINE, False
    while time.monotonic() < deadline:
        try:
            return _exchange()
        except DaemonUnreachable as failure:
            pid = instance.holder()
            if pid != suspect:
                suspect, since = pid, time.monotonic()
            if pid and time.monotonic() - since >= _PING_DEADLINE:
                instance.stop(patience=0 if isinstance(failure, DaemonFrozen) else 1, only=pid)
        if process and process.poll() is not None and not pid:
            complaint = process.communicate()[1].decode(errors="replace").strip()
            # A first failure may only be a race lost to another daemon, which has ended since.
            if complaint and failed_before:
                raise DaemonUnreachable(f"The daemon did not start: {complaint.splitlines()[-1]}")
            process, failed_before = None, bool(complaint)
        if not pid and not process:
            process = subprocess.Popen(
                paths.own_command("daemon", "run", "--detached"),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",
                env=outside_conversation(dict(os.environ)),
                start_new_session=True,
            )
        time.sleep(0.005)
    raise DaemonUnreachable("The daemon did not start in time.", f"See {paths.log_file()}.")


def ask(request: dict) -> dict:
    """The daemon's reply. Git is run as this process would run it."""
    request = {"env": dict(os.environ), "wait": WAIT} | request
    try:
        reply = _exchange(request)
    except DaemonUnreachable as failure:
        start_daemon(frozen=isinstance(failure, DaemonFrozen))
        reply = _exchange(request)
    if "error" in reply:
        raise LookoutError(reply["error"])
    return reply
