"""How a step stops a cast."""

from ....state.base.errors import LookoutError
from .records import Status


class Stop(LookoutError):
    """The cast cannot go on from this step. It can be resumed."""

    def __init__(self, problem: str, status: Status = "failed") -> None:
        super().__init__(problem)
        self.status: Status = status
