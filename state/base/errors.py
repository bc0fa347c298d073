"""Failures that are not bugs."""


class LookoutError(Exception):
    """An expected failure. Code reads `code`, `cause` and `remedy`, and never the prose that they add up to."""

    def __init__(self, cause: str, remedy: str = "", code: str = "failed") -> None:
        super().__init__(f"{cause} {remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy
        self.code = code
