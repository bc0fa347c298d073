"""The socket: one JSON request a line, answered in order."""

import asyncio
import os
import socket
import struct
from collections.abc import Callable
from typing import cast

from ..state.base import paths
from ..state.base.errors import LookoutError
from ..state.protocol import LARGEST_REQUEST, Request, parse_request
from ..state.version import VERSION
from ..state.version import __file__ as _version_file
from .log import log
from .lookout import Client, Lookout
from .stamps import stamp
from .state_file import encode
from .tasks import start

_INSTALLED = stamp(_version_file)
# Shared, since it is emptied at once. A plain Protocol allocates 256 KB for every read.
_BUFFER = bytearray(1 << 16)
_WAITING = "lookout: reading the working tree..."
_WAITING_INTERVAL = 0.5


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isascii() and part.isdigit() and len(part) < 10]


def _is_own_user(connection: socket.socket) -> bool:
    """The folder's mode is the guard. This also holds if someone has opened that up."""
    if not hasattr(socket, "SO_PEERCRED"):
        return True
    return struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1] in (os.getuid(), 0)


class Connection(asyncio.BufferedProtocol):
    def __init__(self, lookout: Lookout, stop: Callable[[str], None]) -> None:
        self._lookout = lookout
        self._stop = stop
        self._client = Client()
        self._received = bytearray()
        self._answering = False
        self._ended = False
        self._writable = True
        self._wants_heartbeat = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._ended or not _is_own_user(transport.get_extra_info("socket")):
            self._transport.abort()

    def close(self) -> None:
        """A client that is still waiting gets no answer, and asks elsewhere."""
        self._ended = True
        self._received.clear()
        if hasattr(self, "_transport"):
            self._transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._received.clear()
        self._lookout.part_with(self._client)

    def pause_writing(self) -> None:
        """The client is not reading. Its requests wait, so that its answers do not pile up here."""
        self._writable = False
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._writable = True
        self._transport.resume_reading()
        # Not from inside the transport, which is still in the middle of a write.
        asyncio.get_running_loop().call_soon(self._answer_waiting)

    def eof_received(self) -> bool:
        self._ended = True
        if self._received.strip():
            self._receive(b"\n")
        return self._answering or not self._writable

    def get_buffer(self, sizehint: int) -> bytearray:
        return _BUFFER

    def buffer_updated(self, nbytes: int) -> None:
        self._receive(_BUFFER[:nbytes])

    def _receive(self, data: bytes | bytearray) -> None:
        self._received += data
        if len(self._received) > LARGEST_REQUEST:
            self._send(encode({"error": f"Bad request: it is over the limit of {LARGEST_REQUEST >> 20} MB."}))
            self._transport.close()
        elif b"\n" in data:
            self._answer_waiting()

    def _answer_waiting(self) -> None:
        if not self._answering:
            self._answering = True
            if task := start(self._answer_all()):
                self._say_waiting(task, first=True)

    def _send(self, reply: str) -> None:
        if not self._transport.is_closing():
            self._transport.write(f"{reply}\n".encode())

    async def _answer_all(self) -> None:
        while self._writable and (end := self._received.find(b"\n") + 1):
            line = bytes(self._received[:end])
            del self._received[:end]
            try:
                self._send(await self._answer(parse_request(line)))
            except LookoutError as error:
                self._send(encode({"error": str(error)}))
            except Exception as error:
                log.exception("A request failed")
                self._send(encode({"error": f"The daemon failed: {error!r}. See {paths.log_file()}."}))
            if self._received:
                await asyncio.sleep(0)
        self._answering = False
        if self._ended and self._writable:
            self._transport.close()

    def _say_waiting(self, task: asyncio.Task[None], first: bool = False) -> None:
        """An adapter takes silence for a frozen daemon."""
        if not task.done():
            if self._wants_heartbeat and not first:
                self._send(encode({"waiting": _WAITING}))
            asyncio.get_running_loop().call_later(_WAITING_INTERVAL, self._say_waiting, task)

    async def _answer(self, request: Request) -> str:
        if request.version and (_numbers(request.version) > _numbers(VERSION) or stamp(_version_file) != _INSTALLED):
            self._stop("pi-lookout was upgraded")
            return encode({"error": "The daemon is outdated, and is stopping.", "outdated": True})
        if request.op == "sync":
            self._wants_heartbeat = request.heartbeat
            return encode(await self._lookout.sync(request, self._client))
        folders = sorted({registration.workspace.cwd for registration in self._lookout.registrations.values()})
        clients = sum(registration.workspace.clients for registration in self._lookout.registrations.values())
        return encode({"pid": os.getpid(), "version": VERSION, "folders": folders, "clients": clients})
