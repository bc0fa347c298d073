"""What a cast needs from the terminal or Pi that it runs in."""

from typing import Protocol

from ..child.usage import Usage


class Audience(Protocol):
    """Text is passed as it is; the audience makes it safe to show."""

    def tell(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def progress(self, status: str, activity: str) -> None:
        """`status` has the node, task, attempt and totals; `activity` is what the step is doing now."""

    def spent(self, usage: Usage, role: str, provider: str | None, model: str | None) -> None: ...

    def confirm(self, question: str, detail: str) -> bool | None:
        """None if there is nobody to ask."""
