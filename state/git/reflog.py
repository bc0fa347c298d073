"""Git's reflogs: what moved HEAD, and whether our hooks saw a given Pi conversation do it."""

import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from zlib import crc32

from .spool import HookEvent

_TAIL_BYTES = 256 * 1024
_MOST_ENTRIES = 1500
# Bytes that are not UTF-8, or the escapes of ISO 2022.
_UNDECODED = re.compile("[\udc80-\udcff\x1b]")
_NAMES_SUBJECT = re.compile(r"(commit|cherry-pick|revert|am)\b")

Kind = Literal["commit", "amend", "checkout", "merge", "rebase", "reset", "bookkeeping", "other"]
_KINDS: list[tuple[Kind, re.Pattern[str]]] = [
    ("amend", re.compile(r"commit \(amend\)")),
    ("merge", re.compile(r"commit \(merge\)")),
    ("commit", _NAMES_SUBJECT),
    ("checkout", re.compile(r"checkout: moving from")),
    ("rebase", re.compile(r"rebase\b|pull[^:]* \(\w+\):")),
    ("merge", re.compile(r"(merge|pull)\b")),
    ("reset", re.compile(r"reset:")),
    # jj keeps git's HEAD at the parent of its own working commit.
    ("bookkeeping", re.compile(r"export from jj")),
]
# The hooks that fire for each kind of move. A reset fires none.
_HOOKS: dict[Kind, tuple[str, ...]] = {
    "commit": ("post-commit",),
    "amend": ("post-commit",),
    "checkout": ("post-checkout",),
    "merge": ("post-merge", "post-commit"),
    "rebase": ("post-rewrite", "post-checkout", "post-commit"),
}


class ReflogEntry(NamedTuple):
    commit: str
    time: str
    message: str
    # The commit's subject, where the message has it in another encoding.
    subject: str | None = None

    @property
    def is_undecoded(self) -> bool:
        return _UNDECODED.search(self.message) is not None and _NAMES_SUBJECT.match(self.message) is not None

    @property
    def text(self) -> str:
        return self.message if self.subject is None else f"{self.message.partition(': ')[0]}: {self.subject}"

    @property
    def mark(self) -> str:
        """Finds this entry again later."""
        return f"{self.commit[:12]}.{self.time}.{crc32(os.fsencode(self.message)):x}"


class Move(NamedTuple):
    kind: Kind
    old: str | None
    new: str
    message: str


def read_file(git_dir: str, ref: str, tail: int = _TAIL_BYTES) -> Iterator[ReflogEntry]:
    """Newest first. Reading the file spares a start of git."""
    try:
        with open(f"{git_dir}/logs/{ref}", "rb") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - tail, 0))
            lines = file.read().split(b"\n")[1 if start else 0 : -1]
    except OSError:
        return
    for line in reversed(lines):
        header, _, message = os.fsdecode(line).partition("\t")
        if len(fields := header.split(" ")) >= 5:
            yield ReflogEntry(fields[1], fields[-2], message)


def log_arguments(ref: str) -> tuple[str, ...]:
    """The git command for any other ref store. `parse_log` reads its output."""
    return "log", "-g", f"-{_MOST_ENTRIES}", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", ref, "--"


def parse_log(output: bytes) -> Iterator[ReflogEntry]:
    for found in re.finditer(r"^(\w+) \S+@\{(\d+)\} ?(.*)$", os.fsdecode(output), re.MULTILINE):
        yield ReflogEntry(*found.groups())


def moves_between(
    entries: Iterator[ReflogEntry], old: str | None, old_mark: str, new_mark: str | None
) -> list[Move] | None:
    """Oldest first, from the commit `old` up to `new_mark` or the end. None if the reflog does not reach back."""
    passed: list[ReflogEntry] = []
    for entry in entries:
        mark = entry.mark
        if not passed and new_mark not in (None, mark):
            continue
        if mark == old_mark:
            break
        passed.append(entry)
        if not old and entry.message.startswith("commit (initial)"):
            break
    else:
        if old or not passed:
            return None
    moves = []
    for entry in reversed(passed):
        kind = next((kind for kind, pattern in _KINDS if pattern.match(entry.message)), "other")
        if entry.commit.strip("0") and (entry.commit != old or kind in ("checkout", "rebase")):
            # Bookkeeping counts as going nowhere, so there is nothing to tell of it.
            start = entry.commit if kind == "bookkeeping" else old
            moves.append(Move(kind, start, entry.commit, entry.text))  # pyright: ignore[reportArgumentType]
            old = entry.commit
    return moves


def is_switch(event: HookEvent) -> bool:
    """A checkout of files, not of a branch, has the flag 0."""
    return event.event == "post-checkout" and event.arguments.endswith("1")


def moves_of_others(moves: list[Move], events: list[HookEvent], session: str) -> list[Move]:
    """Leaves out the moves that `session` is known to have made. Where it shared a kind of move, none is known."""
    events = [event for event in events if event.event != "post-checkout" or is_switch(event)]
    own_kinds = set()
    for kind, hooks in _HOOKS.items():
        authors = [event.session for event in events if event.event in hooks]
        needed = 1 if kind == "rebase" else sum(move.kind == kind for move in moves)
        if len(authors) >= needed and set(authors) == {session}:
            own_kinds.add(kind)
    return [move for move in moves if move.kind not in own_kinds]
