"""Our side of the extension's engine.ts: one JSON request and then answers on stdin, JSON events on stdout."""

import contextlib
import json
import os
import queue
import signal
import threading
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from ...state.base.errors import LookoutError
from ...state.base.interrupts import interrupt_on_signals, uninterrupted
from ...state.base.text import safe_text
from .pi import Parent

Request = TypeVar("Request")


class PiFront:
    """Once this exists, the end of stdin (an abort in Pi, or its death) is a KeyboardInterrupt."""

    def __init__(self) -> None:
        # Not sys.stdin: a thread blocked on that one aborts the interpreter at exit.
        self._input = open(os.dup(0), "rb")  # noqa: SIM115
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output_lock = threading.Lock()
        try:
            opening = json.loads(self._input.readline())
            self.parent = msgspec.convert(opening["parent"], Parent)
            self.cwd: str = opening["cwd"]
            # Whether there is a person to ask.
            self.interactive: bool = opening["interactive"]
            self._request = opening["request"]
        except (ValueError, LookupError, TypeError) as error:
            raise LookoutError(f"Pi's request was not understood ({error}). Type /reload in Pi.") from error
        interrupt_on_signals()
        with uninterrupted():  # The thread inherits the mask, which leaves the signals to the main thread.
            threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with contextlib.suppress(OSError):
            for line in self._input:
                self._answers.put(line)
        os.kill(os.getpid(), signal.SIGTERM)

    def request(self, shape: type[Request]) -> Request:
        try:
            return msgspec.convert(self._request, shape)
        except msgspec.ValidationError as error:
            raise LookoutError(f"The request is not valid: {error}.") from error

    def emit(self, type: str, **fields: Any) -> None:
        """Fields may hold Structs. If Pi has gone the event is dropped, so that the clean-up still runs."""
        line = json.dumps({"type": type, **fields}, default=msgspec.to_builtins).encode() + b"\n"
        with uninterrupted(), self._output_lock, contextlib.suppress(ConnectionError):
            while line:
                line = line[os.write(1, line) :]

    @contextlib.contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """An expected failure reaches Pi as an event that is safe to show, and the exit status is 1."""
        try:
            yield
        except (LookoutError, OSError) as error:
            self.emit("error", text=safe_text(str(error)))
            raise SystemExit(1) from error
        except KeyboardInterrupt:
            self.emit("error", text="Cancelled.")
            raise SystemExit(1) from None

    def ask(self, type: str, **fields: Any) -> Any:
        """Emits an event and waits for what the extension passes to `answer`."""
        self.emit(type, **fields)
        return json.loads(self._answers.get())
