"""One call to the maintainer of an animate file. The `file_talk` tool and `pi-lookout talk` both end here."""

import os
import time
from collections.abc import Callable
from typing import Any

import msgspec

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ...state.base.interrupts import uninterrupted
from ...state.base.text import safe_line, safe_text
from ...state.git.ignoring import may_be_ignored
from ..child.pi import Job, Outcome, Parent, Progress, run_child
from ..child.usage import Usage
from .changes import additions, changed_lines, prepare_diffs, shown_diff
from .confinement import Confinement, FileCall
from .marker import AnimateFile, find_animate, require_feature
from .threads import FILE_LIMIT, Threads

TIMEOUT = 30 * 60.0
_TOOLS = ("read", "edit", "write", "grep", "find", "ls")
_LONGEST_ANSWER = 30_000
_LONGEST_ADDITION = 2_000
_HERE = os.path.dirname(os.path.abspath(__file__))
_CONFINEMENT = os.path.normpath(os.path.join(_HERE, "../../hooks/pi/extension/maintainer.ts"))


class Message(msgspec.Struct, frozen=True):
    path: str
    request: str
    reason: str
    thread: str | None = None


class Reply(msgspec.Struct, kw_only=True):
    """Its texts are safe to show."""

    thread: str
    answer: str = ""
    failure: str | None = None
    # What the maintainer added to its marker.
    noted: str = ""
    # A sentence on what happened to the file, which `diff` follows.
    change: str
    diff: str
    usage: Usage

    def text(self) -> str:
        failure = self.failure and f"The call failed. {self.failure}\nThe thread can be continued."
        noted = self.noted and f"The maintainer added to its marker:\n{self.noted}"
        change = f"{self.change}\n{self.diff}".strip()
        return "\n\n".join(filter(None, [self.thread, failure, self.answer, noted, change]))


def talk(
    message: Message,
    cwd: str,
    parent: Parent,
    on_progress: Callable[[Progress], object],
    on_interim: Callable[[Reply], object] = lambda _: None,
    timeout: float = TIMEOUT,
    may_request: Callable[[], bool] = lambda: True,
) -> Reply:
    """Raises LookoutError for bad input, with nothing changed. A failure after that is a Reply.

    `on_interim` gets the reply that would be true if this process were killed now. `may_request` is asked
    before each of the maintainer's requests.
    """
    require_feature(cwd)
    if not message.request.strip():
        raise LookoutError("The request is empty. Say what to change, or ask a question.")
    if not message.reason.strip():
        raise LookoutError("The reason is empty. Say why you ask: it goes into the file's history.")
    target = find_animate(message.path, cwd)
    threads = Threads(target.threads)
    if thread := (message.thread or "").strip():
        threads.require(thread)
    _read(target)  # So that an unreadable file or marker is refused before anything is created.
    with threads.turn(lambda: on_progress(Progress("notice", "waiting for another call on this file"))):
        call = _Call(message, target, threads, thread, on_interim)
        on_interim(call.interim)
        job = call.job(cwd, parent, timeout)
        outcome = run_child(job, on_progress, call.on_usage, call.on_file_call, may_request, on_start=prepare_diffs)
        with uninterrupted():
            return call.finish(outcome)


def _read(target: AnimateFile) -> tuple[bytes | None, str]:
    if (marker := target.read_marker()) is None:
        raise LookoutError(f"The marker {safe_line(target.marker)} does not exist, so the file is not animate.")
    return read_user_file(target.file, FILE_LIMIT), marker


class _Call:
    def __init__(
        self,
        message: Message,
        target: AnimateFile,
        threads: Threads,
        thread: str,
        report: Callable[[Reply], object],
    ) -> None:
        self.message, self.target, self.threads = message, target, threads
        self.report = report
        self.before, self.marker_before = _read(target)
        self.thread = thread or threads.start()
        self.confinement = Confinement(target)
        self.is_private = may_be_ignored(target.file)
        if self.is_private:
            threads.forget_copies()
        self.last_seen = threads.last_seen(self.thread)
        if self.last_seen is None:
            self._mark_seen(self.before)
        self.noted: list[str] = []
        # The file as the maintainer has left it. People may change it during the call as well.
        self.left = self.before
        self.began_writing = False
        self.interim = self._reply(self.before, Usage())

    def job(self, cwd: str, parent: Parent, timeout: float) -> Job:
        with open(os.path.join(_HERE, "maintainer.md"), encoding="utf-8") as template:
            instructions = template.read().format(
                file=safe_line(self.target.file),
                marker=safe_line(self.target.marker),
                marker_text=self.marker_before.replace("\r\n", "\n").strip(),
            )
        return Job(
            parent=parent,
            cwd=cwd,
            task=self._task(),
            instructions=instructions,
            tools=_TOOLS,
            session=self.threads.transcript(self.thread),
            extensions=[_CONFINEMENT],
            environment={"PI_LOOKOUT_MAINTAINS": self.target.file},
            timeout=timeout,
        )

    def _task(self) -> str:
        parts = [f"Thread: {self.thread}\nDate: {time.strftime('%Y-%m-%d')}"]
        if self.before is None:
            parts.append("Your file does not exist at present.")
        if self.last_seen is not None and (diff := shown_diff(self.last_seen, self.before)):
            parts.append(f"Your file has changed since you last saw it:\n{diff}")
        return "\n\n".join([*parts, f"Request: {self.message.request}", f"Reason: {self.message.reason}"])

    def on_usage(self, usage: Usage) -> None:
        self.interim.usage += usage
        self.report(self.interim)

    def on_file_call(self, report: dict[str, Any]) -> str | None:
        """Returns why a tool that is about to run is blocked."""
        call = msgspec.convert(report, FileCall)
        if call.failed is None:
            refusal = self.confinement.refusal(call)
            self.began_writing |= refusal is None and call.path == self.target.file
            return refusal
        seen = self.confinement.seen
        earlier = seen.get(call.path)
        self.confinement.note_result(call)
        if call.tool != "read" and not call.failed and call.path in seen:
            if call.path == self.target.file:
                self.left = seen[call.path]
            else:
                self.noted += additions(earlier, seen[call.path])
            self.interim = self._reply(self.left, self.interim.usage)
            self.report(self.interim)
        return None

    def finish(self, outcome: Outcome) -> Reply:
        reply, failures = self.interim, [outcome.failure]
        try:
            after = read_user_file(self.target.file, FILE_LIMIT)
            if outcome.failure and self.began_writing:  # It may have ended between a write and the report of it.
                self.left = after
            if after != self.left or outcome.failure:
                reply = self._reply(after, outcome.usage)
            self._record(outcome)
        except (LookoutError, OSError) as error:
            failures.append(f"The call could not be recorded: {error}")
        reply.usage = outcome.usage
        reply.failure = safe_text("\n".join(filter(None, failures))) or None
        reply.answer = safe_text(outcome.answer[:_LONGEST_ANSWER])
        if len(outcome.answer) > _LONGEST_ANSWER:
            reply.answer += f"\n[The rest is in {safe_line(self.threads.transcript(self.thread))}]"
        return reply

    def _record(self, outcome: Outcome) -> None:
        marker = self.target.read_marker()
        if self.left != self.before and marker is not None and marker.split() == self.marker_before.split():
            entry = {"Request": self.message.request, "Reason": self.message.reason, "Thread": self.thread}
            self.target.add_history(entry | ({"Unfinished": outcome.failure} if outcome.failure else {}))
        if not outcome.failure:
            self._mark_seen(self.left)

    def _mark_seen(self, content: bytes | None) -> None:
        if not self.is_private:
            self.threads.mark_seen(self.thread, content or b"")

    def _reply(self, after: bytes | None, usage: Usage) -> Reply:
        name = safe_line(os.path.basename(self.target.file))
        if after == self.before:
            change = f"{name} is unchanged."
        else:
            verb = "was created" if self.before is None else "was deleted" if after is None else "changed"
            others = "" if self.left == self.before else ", in part"
            change = (
                f"{name} {verb}" + ("" if after == self.left else f" during the call{others} by someone else") + ":"
            )
        diff = (changed_lines if self.is_private else shown_diff)(self.before, after)
        noted = "\n".join(f"> {line}" for line in self.noted)
        if len(noted) > _LONGEST_ADDITION:
            noted = f"{noted[:_LONGEST_ADDITION]} [...]"
        return Reply(thread=self.thread, noted=safe_text(noted), change=change, diff=diff, usage=usage)
