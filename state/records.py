"""What is known of a repository, as the state file has it."""

from typing import Literal, NamedTuple

Operation = Literal["merge", "rebase", "cherry-pick", "revert", "am", "bisect"]


class Summary(NamedTuple):
    root: str
    branch: str | None
    head: str | None
    upstream: str | None
    ahead: int
    behind: int
    uncommitted: int
    operation: Operation | None
    # The branch that the operation will change or return to, and what is being merged in, rebased onto or applied.
    operation_branch: str | None
    operation_source: str | None
    conflicts: tuple[str, ...]
    conflict_count: int
    # The upstream is configured, and its branch does not exist.
    upstream_gone: bool = False
    # Jujutsu manages the repository.
    jj: bool = False


class Unknown(NamedTuple):
    """A repository that git cannot answer for."""

    root: str
    # The cause, and the remedy if it is a particular one.
    error: str
    cause: str
    remedy: str


class Notes(NamedTuple):
    """The notes that are true of a workspace, whatever the conversation."""

    git: str | None = None
    animate: str | None = None
