"""How a cast is shown and asked about: on a terminal, or in Pi."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from ..agents.child.front import PiFront
from ..agents.child.interrupts import interrupt_on_signals
from ..agents.child.pi import Parent
from ..agents.child.usage import Usage
from ..state.base.text import safe_line, safe_text

if TYPE_CHECKING:
    from rich.status import Status


class Terminal:
    """Results go to stdout, everything else to stderr."""

    command = "pi-lookout materia"
    trust = None

    def __init__(self) -> None:
        self.parent = Parent.from_shell()
        self._spinner: Status | None = None
        self._status = ""

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        interrupt_on_signals()
        if sys.stderr.isatty():
            from rich.console import Console

            self._spinner = Console(stderr=True).status("")
        with self._spinner or contextlib.nullcontext():
            yield

    def result(self, text: str, status: str = "completed") -> None:
        print(safe_text(text))
        if status != "completed":
            print(f"pi-lookout: the cast did not complete ({status}).", file=sys.stderr)

    def tell(self, text: str) -> None:
        with contextlib.suppress(OSError):  # A closed terminal must not keep the cast from saving its state.
            print(safe_text(text), file=sys.stderr)

    warn = tell

    def progress(self, status: str, activity: str) -> None:
        if self._spinner:
            from rich.text import Text

            self._spinner.update(Text(safe_line(f"{status}  {activity}"), no_wrap=True, overflow="ellipsis"))
        elif status != self._status:
            self.tell(safe_line(status))
        self._status = status

    def spent(self, usage: Usage, role: str, provider: str | None, model: str | None) -> None:
        """A terminal has no totals of its own."""

    def confirm(self, question: str, detail: str) -> bool | None:
        if not (self._spinner and sys.stdin and sys.stdin.isatty()):
            return None
        self._spinner.stop()
        print(f"{safe_text(detail)}\n{question} [y/N] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        self._spinner.start()
        return answer.strip().lower() in ("y", "yes")


class PiCall(msgspec.Struct):
    text: str
    config: str | None = None
    # Whether Pi was started with --approve.
    approved: bool = False


class InPi:
    """The other end is the extension's materia-command.ts."""

    command = "/materia"

    def __init__(self) -> None:
        self._pi = PiFront()
        self.call = self._pi.request(PiCall)
        self.parent = self._pi.parent
        # Pi's "no" is a decision; its "yes" may only mean that it had nothing to ask about.
        self.trust = (self.call.approved or None) if self.parent.trusted else False

    def watching(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def result(self, text: str, status: str = "completed") -> None:
        level = {"completed": "info", "failed": "error"}.get(status, "warning")
        self._pi.emit("result", text=safe_text(text), level=level)

    def tell(self, text: str) -> None:
        self._pi.emit("message", text=safe_text(text), level="info")

    def warn(self, text: str) -> None:
        self._pi.emit("message", text=safe_text(text), level="warning")

    def progress(self, status: str, activity: str) -> None:
        self._pi.emit("progress", status=safe_line(status), activity=safe_line(activity))

    def spent(self, usage: Usage, role: str, provider: str | None, model: str | None) -> None:
        record = {"provider": provider or self.parent.provider or "", "model": model or "", "note": safe_line(role)}
        self._pi.emit("usage", record={"kind": "materia", "usage": usage.to_pi(), **record})

    def confirm(self, question: str, detail: str) -> bool | None:
        if not self._pi.interactive:
            return None
        return self._pi.ask("confirm", question=question, detail=safe_text(detail)) is True


Front = Terminal | InPi
