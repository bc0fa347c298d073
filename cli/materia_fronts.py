"""How a cast is shown and asked about: on a terminal, or in Pi."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from ..agents.child.front import PiFront
from ..agents.child.pi import Parent
from ..agents.child.usage import Usage
from ..agents.materia.audience import Review
from ..agents.materia.board import Board
from ..agents.materia.layout import shortened
from ..state.base.interrupts import interrupt_on_signals
from ..state.base.text import safe_line, safe_text

if TYPE_CHECKING:
    from rich.live import Live

_BUILD = "Build this plan?"
_WHAT_CHANGE = "What should change?"
_SHORT_ANSWERS = {"y": "Yes", "yes": "Yes", "n": "No", "no": "No"}
# What the extension shows at moments that only it knows of.
_WIDGET_WORDS = {
    "running": "/materia cancel stops it",
    "cancelling": "Cancelling...",
    "asking": "A question is waiting. It opens once you have sent or cleared your prompt.",
    "leaveQuestion": "A cast is running. Leave this session?",
    "leaveDetail": "That cancels the cast. /materia resume continues it.",
}


class Terminal:
    """Results go to stdout, everything else to stderr."""

    command = "pi-lookout materia"
    trust = None

    def __init__(self) -> None:
        self.parent = Parent.from_shell()
        self._live: Live | None = None
        self._status = ""

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        interrupt_on_signals()
        if sys.stderr.isatty():
            self._show_board()
        try:
            yield
        finally:
            if self._live:
                self._live.stop()

    def _show_board(self) -> None:
        """A new display each time: one that is started again erases as many lines as it last had."""
        from rich.console import Console
        from rich.live import Live

        self._live = Live(console=Console(stderr=True), transient=True)
        self._live.start()

    def result(self, text: str, status: str = "completed") -> None:
        print(safe_text(text))
        if status != "completed":
            print(f"pi-lookout: the cast did not complete ({status}).", file=sys.stderr)

    def tell(self, text: str) -> None:
        with contextlib.suppress(OSError):  # A closed terminal must not keep the cast from saving its state.
            print(safe_text(text), file=sys.stderr)

    warn = tell

    def tell_model(self, text: str, prompt: str) -> None:
        """A model whose shell runs this command reads the summary."""

    def progress(self, board: Board) -> None:
        if self._live:
            from rich.text import Text

            self._live.update(Text("\n".join(board.lines()), no_wrap=True, overflow="ellipsis"))
            return
        steps = (
            f"{row.state} | {shortened(row.title, 40)} | attempt {row.attempt}" for row in board.rows if row.in_flight
        )
        status = safe_line(" | ".join([*steps, board.done, board.spending]))
        if status != self._status:
            self.tell(status)
        self._status = status

    def spent(self, usage: Usage, role: str, provider: str | None, model: str | None) -> None:
        """A terminal has no totals of its own."""

    @property
    def has_person(self) -> bool:
        return bool(self._live and sys.stdin and sys.stdin.isatty())

    def _ask(self, prompt: str) -> str:
        assert self._live
        self._live.stop()
        print(f"{safe_text(prompt)} ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        self._show_board()
        return answer.strip()

    def confirm(self, question: str, detail: str) -> bool | None:
        return self._ask(f"{detail}\n{question} [y/N]").lower() in ("y", "yes") if self.has_person else None

    def choose(self, question: str, choices: list[str]) -> str | None:
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        menu = "\n".join([question, *(f"  {number}. {choice}" for number, choice in numbered.items()), "Number:"])
        answers = numbered | {word: choice for word, choice in _SHORT_ANSWERS.items() if choice in choices}
        while (answer := self._ask(menu).lower()) and answer not in answers:
            pass
        return answers.get(answer)

    def review(self, plan: str) -> Review | None:
        if not self.has_person:
            return None
        self.tell(plan)
        while (answer := self._ask(f"{_BUILD} [y]es, [c]hange it, [N]o").lower()) not in ("", "n", "no"):
            if answer in ("y", "yes"):
                return Review(True)
            if answer in ("c", "change") and (change := self._ask(_WHAT_CHANGE)):
                return Review(False, change)
        return Review(False)


class PiCall(msgspec.Struct):
    text: str
    config: str | None = None
    # Whether Pi was started with --approve.
    approved: bool = False
    in_terminal: bool = False


class InPi:
    """The other end is the extension's materia-command.ts."""

    command = "/materia"

    def __init__(self) -> None:
        self._pi = PiFront()
        self.call = self._pi.request(PiCall)
        self.parent = self._pi.parent
        self.has_person = self.call.in_terminal
        self.reporting_errors = self._pi.reporting_errors
        self._lines: list[str] = []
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

    def tell_model(self, text: str, prompt: str) -> None:
        """`prompt` is the cast's id in the timeline."""
        self._pi.emit("account", text=text, prompt=prompt)

    def progress(self, board: Board) -> None:
        lines = board.lines()
        if lines != self._lines:
            self._pi.emit("progress", lines=lines, words=_WIDGET_WORDS)
        self._lines = lines

    def spent(self, usage: Usage, role: str, provider: str | None, model: str | None) -> None:
        record = {"provider": provider or self.parent.provider or "", "model": model or "", "note": safe_line(role)}
        self._pi.emit("usage", record={"kind": "materia", "usage": usage.to_pi(), **record})

    def confirm(self, question: str, detail: str) -> bool | None:
        if not self._pi.interactive:
            return None
        return self._pi.ask("confirm", question=question, detail=safe_text(detail)) is True

    def choose(self, question: str, choices: list[str]) -> str | None:
        return self._pi.ask("select", question=question, choices=choices)

    def review(self, plan: str) -> Review | None:
        if not self._pi.interactive:
            return None
        self.tell(f"The plan:\n{plan}")
        yes, change, no = "Yes", "Ask for a change", "No"
        while (choice := self.choose(_BUILD, [yes, change, no])) == change:
            if wish := str(self._pi.ask("input", question=_WHAT_CHANGE) or "").strip():
                return Review(False, wish)
        return Review(choice == yes)


Front = Terminal | InPi
