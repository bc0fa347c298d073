"""Failures that are not bugs."""


class LookoutError(Exception):
    """An expected failure. Its message names the cause and, where there is one, the remedy."""
