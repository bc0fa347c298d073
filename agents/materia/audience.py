"""What a cast needs from the terminal or Pi that it runs in."""

from typing import NamedTuple, Protocol

from ..child.usage import Usage
from .board import Board


class Review(NamedTuple):
    """A person's answer to a plan."""

    approved: bool
    change: str = ""


class Audience(Protocol):
    """Text is passed as it is; the audience makes it safe to show."""

    @property
    def has_person(self) -> bool:
        """Whether someone sits at a terminal. An RPC client may be a program that expects no new question."""
        ...

    def tell(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def progress(self, board: Board) -> None: ...

    def spent(self, usage: Usage, role: str, provider: str | None, model: str | None) -> None: ...

    def confirm(self, question: str, detail: str) -> bool | None:
        """None if there is nobody to ask."""

    def choose(self, question: str, choices: list[str]) -> str | None:
        """Only with a person. The choices are safe to show. None if none was taken."""

    def review(self, plan: str) -> Review | None:
        """None if there is nobody to ask."""
