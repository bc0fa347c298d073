"""Undo deletes the files that a prompt made. This finds those that only seem new, or that must not go."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..base.paths import is_within
from ..base.text import safe_line
from ..git.ignore_rules import IgnoreRules, lines_of
from ..git.ignoring import USUAL_SECRETS
from ..store.disk import read_from_disk
from ..store.records import Version
from .access import Timeline
from .versions import NotKept, Versions, Wanted


class Start(NamedTuple):
    """A file as the prompt found it."""

    root: str
    path: str
    before: Version
    # The content with which it then came from elsewhere.
    moved_in: str

    @property
    def is_ignore_file(self) -> bool:
        return os.path.basename(self.path) == ".gitignore"


def new_files_to_keep(timeline: Timeline, files: list[Start]) -> dict[str, str]:
    """With the reasons."""
    new = [file for file in files if not file.before.exists]
    reasons = dict.fromkeys(_uncovered(timeline, files, new), "it was ignored before, so it may not be new")
    earlier_contents = {file.before.content for file in files}
    for file in new:
        if file.moved_in and file.moved_in not in earlier_contents:
            reasons[file.path] = "it was moved here, so it may be the only copy"
        elif file.is_ignore_file and (secret := _secret_hidden_by(file.path)):
            reasons[file.path] = f"it keeps {safe_line(secret)} out of git; name it to undo it"
    return reasons


def _rules(lines: Sequence[str]) -> IgnoreRules:
    return IgnoreRules(lambda folder: () if folder else lines)


def _uncovered(timeline: Timeline, files: list[Start], new: list[Start]) -> Iterator[str]:
    """Those that a .gitignore covered until the prompt changed it."""
    earlier = [
        Wanted(file.root, file.path, file.before) for file in files if file.is_ignore_file and file.before.exists
    ]
    if not (new and earlier):
        return
    versions = Versions(timeline.store, earlier)
    for item in earlier:
        try:
            rules = _rules(lines_of(versions.read(*item).data or b""))
        except NotKept:
            rules = _rules(["*"])
        folder = os.path.dirname(item.path)
        inside = (file.path for file in new if is_within(file.path, folder))
        yield from (path for path in inside if rules.ignores(path[len(folder) + 1 :]))


def _secret_hidden_by(ignore_file: str) -> str | None:
    """One beside it, as when its folder has been moved or copied."""
    rules, secrets = _rules(lines_of(read_from_disk(ignore_file).data or b"")), _rules(USUAL_SECRETS)
    with contextlib.suppress(OSError):
        names = os.listdir(os.path.dirname(ignore_file))
        return min((name for name in names if secrets.ignores(name) and rules.ignores(name)), default=None)
    return None
