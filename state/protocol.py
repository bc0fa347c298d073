"""Requests to the daemon: one JSON object a line. docs/state-and-socket.md describes them and their replies.

An agent's adapter reports what its agent does in a `Turn`, and shows what comes back in a `TurnReply`.
"""

import json
from typing import Annotated, Literal

import msgspec

from .base.errors import LookoutError
from .store.records import Tool

LARGEST_REQUEST = 4 * 1024 * 1024
Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=1e14)]
Name = Annotated[str, msgspec.Meta(max_length=200, pattern=r"^[^\ud800-\udfff]*$")]


class Edit(msgspec.Struct):
    old: str
    new: str


class Protection(msgspec.Struct):
    """The adapter found a marker on the way to a tool's file."""

    name: str
    is_marker: bool = False
    # Whether the agent has the file_talk tool.
    can_talk: bool = True


class ToolUse(msgspec.Struct):
    """A tool call. Times are milliseconds since the epoch."""

    # read: the model saw the file. edit, write, talk: the tool changes it. command, other: anything may change.
    kind: Tool
    # Unique among all calls, and the same before and after.
    id: Name = ""
    # With every link followed, and as the model gave it if that differs.
    path: str = ""
    alias: str = ""
    # The command line, or another tool's name.
    command: str = ""
    # The content id of the text that was read or is written.
    digest: str = ""
    edits: list[Edit] = []
    # Of another tool: all the files that it writes or deletes, if that is known.
    files: list[str] = []
    # An edit or write with arguments that the adapter does not know. It may change other files too.
    open_ended: bool = False
    protection: Protection | None = None
    # Another tool made this call, so the model sees its result only if that tool passes it on.
    nested: bool = False
    started: Milliseconds = 0
    # The rest is known once it has finished.
    ended: Milliseconds = 0
    failed: bool = False
    # The read gave all of the file.
    whole: bool = False
    # The text behind `digest` is as long as the file, so nothing has converted or cut it.
    exact: bool = False
    # `mtime_ns:size` of the file as the tool left it.
    signature: str = ""
    # What a command or another tool showed the model.
    output: str = ""
    # An earlier sync has been told that it finished.
    reported: bool = False

    @property
    def is_command(self) -> bool:
        return self.kind in ("command", "other")


class Prompt(msgspec.Struct):
    id: Name = ""
    text: str = ""


class Clock(msgspec.Struct):
    local: str
    utc: str


class Host(msgspec.Struct, frozen=True):
    """What the system prompt says of the machine. `shell` is empty if the agent has none."""

    system: str
    architecture: str
    shell: str = ""
    cwd: str = ""


class Turn(msgspec.Struct):
    """prompt and after_tools come just before a request to the model, and settle when it is about to finish."""

    session: Name
    phase: Literal["prompt", "before_tools", "after_tools", "settle"]
    # One running agent on one branch of its session, by default the session. Its calls are void once `pid` has ended.
    agent: Name = ""
    pid: Annotated[int, msgspec.Meta(ge=0, lt=1 << 31)] = 0
    # The session that the timeline records its work under, if that is not its own: a cast's.
    on_behalf_of: Name = ""
    # The last one that the session has stored.
    cursor: Name | None = None
    prompt: Prompt = msgspec.field(default_factory=Prompt)
    # The call that is about to run, the ids of those still running, and those that have finished.
    # A finished one is sent again with each turn that precedes a request, until that has been answered.
    starting: ToolUse | None = None
    running: list[Name] = []
    tools: list[ToolUse] = []
    # The session's past calls of file tools, after a reply that asked for them.
    earlier: list[ToolUse] | None = None
    # The cursors of the messages that the model can still see, if some were taken away since `cursor`.
    in_view: list[Name] | None = None
    compacted: bool = False
    # The reply's `if_silent` was used since `cursor`.
    withdrawn: bool = False
    resumed: bool = False
    # Present when the user's message comes next.
    clock: Clock | None = None
    host: Host | None = None
    # Only the agent's last message is shown to the user.
    headless: bool = False
    # The agent maintains an animate file.
    maintainer: bool = False
    held: dict[str, str] = {}

    @property
    def precedes_request(self) -> bool:
        return self.phase in ("prompt", "after_tools")


class Alert(msgspec.Struct, frozen=True):
    """For the user. Safe to show."""

    text: str
    level: Literal["info", "warning"] = "info"


class TurnReply(msgspec.Struct, omit_defaults=True):
    # To store in the session, with `message` if there is one.
    cursor: str | None = None
    # For the model.
    message: str = ""
    introduction: str = ""
    # The reason for refusing the call that is about to run.
    block: str = ""
    # What to tell the model at the first request for which no reply can be had. It holds until another comes.
    if_silent: str | None = None
    alerts: list[Alert] = []
    # Each is shown once, for as long as it is listed.
    problems: list[str] = []
    footer: str = ""
    features_off: list[str] = []
    # A settle turn would have something to say.
    may_send_back: bool = False
    # For a turn on behalf of another session: the trees whose record is up to date and goes to the disk.
    recorded: list[str] = []
    # The memory behind the cursor is gone. Send the turn again, with `earlier`.
    wants_earlier: bool = False
    # With no daemon to keep them in memory, the adapter holds small ignored files, and sends them back.
    held: dict[str, str] | None = None


class Inquiry(msgspec.Struct):
    """A session starts, or the user asks what the model was told, or wants the model to edit the rules."""

    topic: Literal["start", "notes", "rules"]
    turn: Turn
    request: str = ""
    # The text of our messages in the session, oldest first, and where the agent's extensions come from.
    sent: list[str] = []
    sources: list[str] = []
    # Why the daemon did not answer.
    failure: str = ""


class Request(msgspec.Struct):
    op: Literal["sync", "ping"]
    version: str | None = None
    pi_version: str | None = None
    cwd: str | None = None
    env: dict[str, str] | None = None
    trusted: bool | None = None
    wait: Annotated[float, msgspec.Meta(ge=0, le=600)] = 1.5
    inline: bool = False
    detail: bool = False
    # The timeline is up to date, and on disk, when the reply comes.
    record: bool = False
    # Send `{"waiting": TEXT}` twice a second until the reply is ready.
    heartbeat: bool = False
    turn: Turn | None = None
    inquiry: Inquiry | None = None


_decode = msgspec.json.Decoder(Request).decode


def parse_request(line: bytes) -> Request:
    try:
        # msgspec's own decoder refuses the lone surrogates that stand for file names that are not UTF-8.
        return msgspec.convert(json.loads(line), Request) if b"\\ud" in line else _decode(line)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise LookoutError(f"Bad request: {error}.", "Send one JSON object a line.", "bad request") from error
