"""The threads that work on tasks. Signals and questions belong to the main thread, which waits for them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from ....state.base.interrupts import receive_signals, uninterrupted

Question = Callable[[], bool | None]
# A signal that reaches another thread does not wake the main one.
_LONGEST_SLEEP = 0.1


class Crew:
    def __init__(self) -> None:
        # Every running role and command ends at once.
        self.cancelled = threading.Event()
        # Why no further step may begin.
        self.failure: BaseException | None = None
        self._at_work: set[str] = set()
        self._questions: dict[Future[bool | None], Question] = {}
        self._news = threading.Event()

    @property
    def at_work(self) -> set[str]:
        return self._at_work.copy()

    def start(self, name: str, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                receive_signals()
                work()
            except BaseException as error:
                self.failure = self.failure or error
            self._at_work.remove(name)
            self._news.set()

        with uninterrupted():
            self._at_work.add(name)
            threading.Thread(target=run).start()

    def wait(self) -> None:
        """For a moment, or until a thread has ended. Puts their questions meanwhile."""
        self._news.wait(_LONGEST_SLEEP)
        self._news.clear()
        for answer, question in self._questions.copy().items():
            given = None if self.cancelled.is_set() else question()
            with uninterrupted():
                del self._questions[answer]
                answer.set_result(given)

    def ask(self, question: Question) -> bool | None:
        """From any thread."""
        if threading.current_thread() is threading.main_thread():
            return question()
        answer: Future[bool | None] = Future()
        self._questions[answer] = question
        self._news.set()
        return answer.result()

    def stop(self, failure: BaseException) -> None:
        """Waits for every thread. After a failure they end with their step, and after a cancel at once."""
        is_cancel = isinstance(failure, KeyboardInterrupt)
        self.failure = failure if is_cancel else self.failure or failure
        if is_cancel:
            self.cancelled.set()
        try:
            while self._at_work:
                self.wait()
        except KeyboardInterrupt as interrupt:
            self.stop(interrupt)
