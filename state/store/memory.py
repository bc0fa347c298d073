"""What a conversation has seen and been told. Paths are absolute."""

from typing import Any, Literal

import msgspec

from .records import Version

MEMORY_VERSION = 2


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Position(Record, frozen=True):
    """Where a tree's HEAD stands, and the work that git holds beside it."""

    head: str | None = None
    branch: str | None = None
    reflog_mark: str = ""
    operation: str | None = None
    stashes: tuple[str, ...] = ()

    def has_same_head(self, other: "Position") -> bool:
        return (self.head, self.branch, self.reflog_mark) == (other.head, other.branch, other.reflog_mark)


class StashedFile(Record, frozen=True):
    name: str
    content: str
    mode: int
    base: str


class Swept(Record, frozen=True):
    commit: str
    version: Version


class TreeMemory(Record, frozen=True):
    told: Position
    # Where it stood when the turn's first tool began, if it had moved by then.
    at_tools: Position | None = None
    # The contents that stood only in the index at that moment.
    staged: dict[str, str] = {}
    # Staged contents that are the last copy of others' work, since its tools have discarded it from the file.
    last_copies: frozenset[str] = frozenset()
    # Others' work that its commits took along, by path.
    swept: dict[str, Swept] = {}
    # The tree that git had written for the merge, pick or rebase that stood open then.
    merge_result: str = ""
    # The files of each stash, if a command was about to destroy git's objects.
    endangered_stashes: dict[str, tuple[StashedFile, ...]] = {}
    # Its tools have run there since git last answered.
    was_blind: bool = False
    has_own_work: bool = False
    knows_of_others_work: bool = False


class Seen(Record, frozen=True):
    """What the model last knew of a file. An empty `content` is a file that it knows to be gone."""

    content: str
    # part: it read or edited a part. warned: a write was blocked, and it was shown nothing.
    extent: Literal["whole", "part", "warned"] = "whole"
    # It has been shown text of this file, or wrote all of it.
    is_known: bool = True
    # What it has not seen of a part was in no uncommitted change.
    rest_was_clean: bool = False


class Polled(Record, frozen=True):
    """A file that no tree follows, as it was at `at`."""

    content: str
    signature: str
    at: int


class Probe(Record, frozen=True):
    """A file or folder inside a huge untracked folder, as it was before a tool that names it, perhaps by a glob."""

    root: str
    crowd: str
    named: str
    version: Version


class Stray(Record, frozen=True):
    """Others' work that was at `path`, and that a command moved to where no tree follows it."""

    root: str
    path: str
    version: Version
    # In its new place, where it may have been edited since.
    present: Version


class Named(Record, frozen=True):
    """A note has said that this file changed, and the model has not looked at it since."""

    exists: bool
    # The kinds of author that it has been named under.
    sources: tuple[int, ...]
    times: int = 1


class Told(Record, frozen=True):
    """The last note on a subject. `text` is None if the model may have an older one in view."""

    text: str | None
    message: int


class Reminder(Record, frozen=True):
    """A rule that has fired and is not yet armed again, or is still open."""

    rules_file: str
    rule: str
    text: str
    until: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    file_count: int = 0
    is_armed: bool = False
    is_open: bool = False
    was_sent_back: bool = False
    # The last run of its command, which did not meet it. stale: the files have changed since.
    last_run: Literal["", "failed", "hidden", "stale"] = ""
    last_command: str = ""


class Memory(msgspec.Struct, omit_defaults=True):
    """Its values are frozen, so a copy of each table is a copy of the whole."""

    version: int = 0
    # The cursor that the session should hold.
    cursor: str | None = None
    # The sessions whose work is its own: its own first, then those that it was forked from.
    sessions: tuple[str, ...] = ()
    started: int = 0

    trees: dict[str, TreeMemory] = {}
    # For each tree, the time of the last step that it has heard of.
    heard_up_to: dict[str, int] = {}
    # Other working trees that its tools went to, oldest first.
    followed: tuple[str, ...] = ()
    # Where the hooks' spool ended when the turn's first tool began.
    spool: tuple[int, int] | None = None

    seen: dict[str, Seen] = {}
    # What it will have seen once it gets this turn's results.
    about_to_see: dict[str, Seen] = {}
    # The contents that a running tool has read for itself.
    nested_reads: dict[str, str] = {}
    # The contents that the model knew and this turn's writes have replaced.
    wrote_over: dict[str, str] = {}
    polled: dict[str, Polled] = {}
    probes: dict[str, Probe] = {}
    strays: dict[str, Stray] = {}
    # The ignored files that its tools made, with the signatures that they left.
    made_ignored: dict[str, str] = {}

    told: dict[str, Told] = {}
    if_silent: str = ""
    named: dict[str, Named] = {}
    # Checksums of the paths that the last note only counted.
    counted: tuple[int, ...] = ()
    reminders: dict[str, Reminder] = {}
    rescued_files: int = 0
    # When a one-shot run last waited for git in vain.
    gave_up_at: int = 0

    def copy(self) -> "Memory":
        values: list[Any] = [one.copy() if type(one) is dict else one for one in msgspec.structs.astuple(self)]
        return Memory(*values)
