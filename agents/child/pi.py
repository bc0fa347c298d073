"""Runs one task in a non-interactive Pi."""

import json
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import msgspec

from ...state.base.files import replace_file
from ...state.hosts import too_old
from .process import ChildProcess, end_commands_of
from .usage import Usage

_COMPANION = os.path.join(os.path.dirname(os.path.abspath(__file__)), "companion.ts")
# Any user can read a command line. This takes the key's place there, and companion.ts puts the real one in.
_STAND_IN_KEY = "from-the-parent-pi"

Ending = Literal["done", "failed", "stopped", "timeout", "cancelled"]


class Parent(msgspec.Struct, frozen=True):
    """What a child takes over from the Pi that asked for it. The defaults suit a call from a terminal."""

    command: Sequence[str] = ("pi",)
    provider: str | None = None
    model: str | None = None
    thinking: str | None = None
    trusted: bool | None = None
    # From its --api-key, and for `provider` only.
    api_key: str | None = None

    @classmethod
    def from_shell(cls) -> "Parent":
        """For a command line. Pi's bash tool names its model in the environment; a person's shell gets the defaults."""
        get = os.environ.get if "PI_SESSION_ID" in os.environ else lambda _: None
        return cls(provider=get("PI_PROVIDER"), model=get("PI_MODEL"), thinking=get("PI_REASONING_LEVEL"))


class Job(msgspec.Struct, frozen=True, kw_only=True):
    parent: Parent = Parent()
    cwd: str
    task: str
    instructions: str = ""
    tools: Sequence[str] = ()
    session: str | None = None
    extensions: Sequence[str] = ()
    environment: Mapping[str, str] = {}
    # In seconds. Time spent in the callbacks does not count.
    timeout: float | None = None
    # Cancels a child that another thread than the main one runs.
    cancelled: threading.Event | None = None


class Progress(msgspec.Struct, frozen=True):
    """A tool call (`edit src/a.py`), the next piece of the model's text, or a notice such as a retry. Unescaped."""

    kind: Literal["tool", "text", "notice"]
    text: str


class Outcome(msgspec.Struct):
    ending: Ending = "done"
    # Why it did not finish, as a sentence; None exactly when `ending` is "done".
    failure: str | None = None
    # The text of the last response.
    answer: str = ""
    usage: Usage = Usage()


def run_child(
    job: Job,
    on_progress: Callable[[Progress], object] = lambda _: None,
    on_usage: Callable[[Usage], bool | None] = lambda _: None,
    on_question: Callable[[dict[str, Any]], object] = lambda _: None,
    before_request: Callable[[], bool | None] = lambda: None,
    on_command: Callable[[str], object] = lambda _: None,
    on_start: Callable[[], object] = lambda: None,
    before_ending: Callable[[], object] = lambda: None,
    started: ChildProcess | None = None,
) -> Outcome:
    """Returns when the child and its process group have ended. A failure is an Outcome, with the usage so far.

    `on_usage` gets the usage of each response, compaction and tool result. The child makes no request until it has
    returned. If it returns False the child makes no more, and ends as "stopped" unless that response was its last.
    A KeyboardInterrupt (see interrupts.py), also in a callback, ends it as "cancelled"; `on_usage` is not called
    after a child has been ended, but `Outcome.usage` counts everything. `on_question` answers what one of the job's
    extensions asks. `on_start` runs while Pi is starting.

    The child waits for `before_request`, and ends as "stopped" if that returns False. `on_command` gets each line that
    its bash tool is given. `before_ending` runs while a child that is being cut off is still alive. `started` is from
    `start_child`, for a job that differs only in its task.
    """
    try:
        child = started or start_child(job)
    except OSError as error:
        remedy = " Install Pi, or add its folder to the PATH." if error.filename == "pi" else ""
        return Outcome("failed", f"Pi could not be started: {error}.{remedy}")
    with child:
        # Pi would take a leading slash for one of its commands.
        child.give(f"Task: {job.task}" if job.task.lstrip().startswith("/") else job.task)
        run = _Run(job, child, on_progress, on_usage, on_question, before_request, on_command, before_ending)
        return run.follow(on_start)


def start_child(job: Job) -> ChildProcess:
    """It does most of its start-up and waits, before it reads the project's context files. The caller closes it."""
    if job.session:
        _move_session(job.session, job.cwd)
    child = ChildProcess()
    try:
        return child.start(_command(job), job.cwd, job.environment)
    except BaseException:
        child.close()
        raise


def _command(job: Job) -> list[str]:
    parent = job.parent
    command = [*parent.command, "--mode", "json", "-p", "--no-mcp"]
    for extension in (_COMPANION, *job.extensions):
        command += ["--extension", extension]
    command += ["--tools", ",".join(job.tools)] if job.tools else ["--no-tools"]
    command += ["--session", job.session] if job.session else ["--no-session"]
    for flag, value in (("--provider", parent.provider), ("--model", parent.model), ("--thinking", parent.thinking)):
        command += [flag, value] if value else []
    if parent.api_key:
        command += ["--api-key", _STAND_IN_KEY]
    if parent.trusted is not None:
        command.append("--approve" if parent.trusted else "--no-approve")
    return command


def _move_session(session: str, cwd: str) -> None:
    """Pi continues a session in the folder that its header names, which may have moved or been copied."""
    try:
        with open(session, "rb") as file:
            header = json.loads(file.readline())
            if header["cwd"] != cwd:
                replace_file(session, json.dumps(header | {"cwd": cwd}).encode() + b"\n" + file.read())
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        pass  # Pi starts a missing session, and says what is wrong with a damaged one.


def _progress(event: dict[str, Any]) -> Progress | None:
    match event:
        case {"type": "message_update", "assistantMessageEvent": {"type": "text_delta", "delta": text}}:
            return Progress("text", text)
        case {"type": "tool_execution_start", "toolName": tool, "args": dict(arguments)}:
            subject = arguments.get("command") or arguments.get("pattern") or arguments.get("path") or ""
            return Progress("tool", f"{tool} {subject}"[:200].strip())
        case {"type": "auto_retry_start", "errorMessage": cause}:
            return Progress("notice", f"retrying after: {cause}"[:200])
        case {"type": "compaction_start"}:
            return Progress("notice", "compacting the conversation")
    return None


def _response_problem(response: dict[str, Any]) -> str | None:
    match response.get("stopReason"):
        case "stop":
            return None
        case "error":
            return f"The model's provider failed: {response.get('errorMessage') or 'it gave no cause.'}"
        case "length":
            return "The answer was cut off at the model's output limit."
    return "Pi ended before the model had answered."


class _Run:
    def __init__(
        self,
        job: Job,
        child: ChildProcess,
        on_progress: Callable[[Progress], object],
        on_usage: Callable[[Usage], bool | None],
        on_question: Callable[[dict[str, Any]], object],
        before_request: Callable[[], bool | None],
        on_command: Callable[[str], object],
        before_ending: Callable[[], object],
    ) -> None:
        self.job, self.child = job, child
        self.on_progress, self.on_usage, self.on_question = on_progress, on_usage, on_question
        self.before_request, self.on_command, self.before_ending = before_request, on_command, before_ending
        self.outcome = Outcome()
        self.usage_of_calls: dict[str, Usage] = {}
        self.response: dict[str, Any] = {}
        self.session_id: str | None = None
        self.may_request = True
        self.unhandled: list[dict[str, Any]] = []
        self.waited = 0.0

    def follow(self, on_start: Callable[[], object]) -> Outcome:
        try:
            on_start()
            self._read_to_end()
        except KeyboardInterrupt:
            self._end("cancelled", "The run was cancelled.")
            self._read_to_end()
        if problem := self.child.exit_problem() or _response_problem(self.response):
            detail = "" if self.response.get("stopReason") in ("error", "length") else self.child.last_words()
            self._end("failed", f"{problem}\n{detail}".strip())
        parts = self.response.get("content", ())
        self.outcome.answer = "\n".join(part["text"] for part in parts if part["type"] == "text").strip()
        return self.outcome

    def _read_to_end(self) -> None:
        while True:
            while self.unhandled:
                self._handle(self.unhandled.pop(0))
            if self.job.cancelled and self.job.cancelled.is_set() and self.outcome.ending != "cancelled":
                raise KeyboardInterrupt
            started = time.monotonic()
            if (events := self.child.receive()) is None:
                return
            self.unhandled = events
            self.waited += time.monotonic() - started
            if self.job.timeout is not None and self.waited > self.job.timeout:
                self._end("timeout", f"Pi had not finished after {self.job.timeout:g} s.")

    def _end(self, ending: Ending, failure: str) -> None:
        if self.outcome.failure and ending != "cancelled":
            return
        self.outcome.ending, self.outcome.failure = ending, failure
        self.before_ending()
        self.child.end()
        if self.session_id:
            end_commands_of(self.session_id)

    def _handle(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "session", "id": session_id}:
                self.session_id = session_id
            case {"type": "lookout_hello", "version": version} if problem := too_old(version):
                self._end("failed", f"{problem.text} {problem.remedy}")
            case {"type": "lookout_hello"}:
                job = self.job
                self.child.answer({"instructions": job.instructions, "tools": job.tools, "apiKey": job.parent.api_key})
            case {"type": "lookout_question", "question": question}:
                self.child.answer(self.on_question(question))
            case {"type": "lookout_request" | "lookout_tool_request"} if self.outcome.failure:
                pass
            case {"type": "lookout_command", "command": command}:
                self.on_command(command)
            case {"type": "lookout_tool_request"}:
                self.child.answer(self.may_request and self.before_request() is not False)
            case {"type": "lookout_request"} if self.before_request() is not False and self.may_request:
                self.child.answer(True)
            case {"type": "lookout_request"}:
                self._end("stopped", "The run was stopped before its next request.")
            case {"type": "lookout_usage", "usage": used, "call": call}:
                self._count_call(call, Usage.from_pi(used))
            case {"type": "lookout_usage", "usage": used} | {"entry": {"type": "usage", "usage": used}}:
                self._count(Usage.from_pi(used))
            case {"type": "message_end", "message": {"role": "assistant"} as response}:
                self.response = response
            case _ if not self.outcome.failure and (progress := _progress(event)):
                self.on_progress(progress)

    def _count_call(self, call: str, total: Usage) -> None:
        """A file_talk call reports its running total, and its result reports that again."""
        counted = self.usage_of_calls.get(call, Usage())
        self.usage_of_calls[call] = total
        if total != counted:
            self._count(total - counted)

    def _count(self, usage: Usage) -> None:
        self.outcome.usage += usage
        if not self.outcome.failure and self.on_usage(usage) is False:
            self.may_request = False
