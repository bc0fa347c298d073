"""Serves one call of Pi's `file_talk` tool. The extension's file-talk-call.ts is the other end."""

from msgspec.structs import replace

from ...state.base.text import safe_line, safe_text
from ..child.front import PiFront
from ..child.pi import Progress
from .call import Message, Reply, talk

_PROGRESS_CHARACTERS = 1000


class _Reporter:
    def __init__(self, front: PiFront) -> None:
        self._front = front
        self._progress = ""

    def progress(self, progress: Progress) -> None:
        added = safe_text(progress.text) if progress.kind == "text" else f"\n> {safe_line(progress.text)}\n"
        self._progress = (self._progress + added).replace("\n\n>", "\n>")[-_PROGRESS_CHARACTERS:]
        self._front.emit("progress", text=self._progress.strip())

    def reply(self, reply: Reply) -> None:
        """The last one to arrive is the tool's result."""
        details = {"thread": reply.thread, "diff": reply.diff}
        failed = reply.failure is not None
        self._front.emit("reply", text=reply.text(), details=details, failed=failed, usage=reply.usage.to_pi())

    def interim(self, reply: Reply) -> None:
        self.reply(replace(reply, failure="pi-lookout was ended before the maintainer had finished."))


def serve_tool_call() -> None:
    front = PiFront()
    reporter = _Reporter(front)
    with front.reporting_errors():
        reply = talk(
            front.request(Message),
            front.cwd,
            front.parent,
            reporter.progress,
            reporter.interim,
            may_request=lambda: front.ask("request"),
        )
        reporter.reply(reply)
