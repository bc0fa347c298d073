"""What the shared record says of one cast. It is copied into state.json, since steps expire and projects move.

Paths are from the top of the working tree. Contents stay in the store.
"""

from typing import Literal

import msgspec

from ....state.store.records import Version, unread_id

# cast: a file tool of its own, or a command that names the file. command: during one that does not.
# check: during a check or a git hook. shared: another agent's command ran too.
Maker = Literal["cast", "command", "check", "shared"]
# The same as no other version, and never kept.
UNKNOWN = Version(unread_id("unknown"), signature="unknown")


class CastChange(msgspec.Struct, rename="camel"):
    before: Version
    after: Version
    maker: Maker
    # Its folder.
    task: str
    is_committed: bool = False


class CastLoss(msgspec.Struct, rename="camel"):
    """Uncommitted work of others that the cast has taken away."""

    content: str
    # The step before which it can be restored. None if it was not kept.
    step: int | None
    # The step holds nothing but lost files.
    is_loss_step: bool = False


class CastWork(msgspec.Struct, rename="camel"):
    session: str
    # The time of the last step that has been read.
    read_up_to: int = 0
    # Oldest first. Wherever one does not begin where the last ended, somebody else changed the file.
    files: dict[str, list[CastChange]] = {}
    # What it changed inside submodules and nested repositories.
    nested: set[str] = set()
    # What changed meanwhile with no part of the cast at work.
    others: set[str] = set()
    losses: dict[str, CastLoss] = {}
    # The files, and the folders with a trailing slash, that were ignored at the start. They stay out of diffs and
    # checkpoints even if the rules change.
    private: set[str] = set()
    # The ids of the contents that only they held, and the files that held one.
    secrets: set[str] = set()
    secret_files: set[str] = set()
    # The changed files that hold a secret.
    copies: set[str] = set()

    def add(self, path: str, change: CastChange) -> None:
        changes = self.files.setdefault(path, [])
        last = changes[-1] if changes else None
        is_alike = last and (last.maker, last.task, last.is_committed) == (change.maker, change.task, False)
        if last and is_alike and is_same(last.after, change.before):
            last.after = change.after
        else:
            changes.append(change)

    def casts_changes(self, path: str) -> list[CastChange]:
        """Once a file is the cast's, so is what happens to it during the cast's commands, such as its formatting."""
        changes = self.files.get(path, [])
        is_casts = any(change.maker == "cast" for change in changes)
        return [change for change in changes if is_casts and change.maker != "shared"]

    def stretches(self, path: str, task: str | None = None) -> list[tuple[Version, Version]]:
        """The ends of each run of the cast's changes, or of one task's."""
        found: list[tuple[Version, Version]] = []
        for change in self.casts_changes(path):
            if task in (None, change.task):
                follows_on = found and is_same(found[-1][1], change.before)
                found.append((found.pop()[0] if follows_on else change.before, change.after))
        return [(before, after) for before, after in found if not is_same(before, after)]

    def changed_paths(self, task: str | None = None) -> list[str]:
        return [path for path in sorted(self.files) if self.stretches(path, task)]

    def is_private(self, path: str) -> bool:
        return path in self.copies or not self.private.isdisjoint([path, *folders_above(path)])


def is_same(one: Version, other: Version) -> bool:
    """As far as git would see."""
    kind_and_executable_bit = 0o170100 if one.mode & 0o170000 != 0o120000 else 0o170000
    return one.same_as(other) and not (one.exists and (one.mode ^ other.mode) & kind_and_executable_bit)


def folders_above(path: str) -> list[str]:
    return [path[: index + 1] for index, character in enumerate(path) if character == "/"]
