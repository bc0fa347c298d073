"""Esc in Pi, Ctrl-C, a kill and a closed terminal all arrive as one KeyboardInterrupt."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _interrupt(received: int, _: object) -> None:
    if received in signal.pthread_sigmask(signal.SIG_BLOCK, ()):  # It came through another thread.
        signal.pthread_kill(threading.get_ident(), received)
        return
    # A second signal must not cut short the clean-up that the first one starts.
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def interrupt_on_signals() -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _interrupt)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds those signals back until the block has ended."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def receive_signals() -> None:
    """For a thread that was started while they were held back. The programs that it runs would inherit that."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
