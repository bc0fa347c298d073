"""Requests to the daemon: one JSON object a line. docs/state-and-socket.md describes them and their replies."""

import json
from typing import Annotated, Literal

import msgspec

from .base.errors import LookoutError

LARGEST_REQUEST = 4 * 1024 * 1024


class ToolUse(msgspec.Struct):
    """A finished tool call. Times are milliseconds since the epoch."""

    # read: the model saw the file. edit, write, talk: the tool changed it. command, other: anything may have changed.
    kind: Literal["read", "edit", "write", "talk", "command", "other"]
    path: str = ""
    # The path as the model gave it, where that leads through a link.
    alias: str = ""
    # `mtime_ns:size` of the file as the tool left it. Empty if the model saw only a part.
    signature: str = ""
    command: str = ""
    started: float = 0
    ended: float = 0


class Turn(msgspec.Struct):
    session: str
    phase: Literal["prompt", "before_tools", "after_tools", "settle"]
    cursor: str | None = None
    # When the request was made. The trees are at least as new as this.
    sent: Annotated[float, msgspec.Meta(ge=0, le=1e15)] = 0
    tools: list[ToolUse] = []
    compacted: bool = False
    resumed: bool = False
    # A file about to be overwritten: has it changed from outside during the conversation?
    probe: str | None = None
    # The Pi is the maintainer of an animate file.
    maintainer: bool = False


class Request(msgspec.Struct):
    op: Literal["sync", "ping"]
    version: str | None = None
    cwd: str | None = None
    env: dict[str, str] | None = None
    trusted: bool | None = None
    wait: Annotated[float, msgspec.Meta(ge=0, le=600)] = 1.5
    inline: bool = False
    detail: bool = False
    turn: Turn | None = None


_decode = msgspec.json.Decoder(Request).decode


def parse_request(line: bytes) -> Request:
    try:
        # msgspec's own decoder refuses the lone surrogates that stand for file names that are not UTF-8.
        return msgspec.convert(json.loads(line), Request) if b"\\ud" in line else _decode(line)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise LookoutError(f"Bad request: {error}. Send one JSON object a line.") from error
