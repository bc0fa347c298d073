"""What the timeline is made of."""

import hashlib
from collections.abc import Collection
from typing import Literal

import msgspec

LARGEST_KEPT = 20 << 20
_UNREAD = "?"

# own: a conversation's edit, write or file_talk. concurrent: during one of its commands. outside: no tool ran.
Author = Literal["own", "concurrent", "outside"]
# found: what was uncommitted at the first look. staged: versions that stood only in git's index.
# loss: others' work that a tool call discarded; it repeats versions of other steps, and changes no file.
Kind = Literal["change", "found", "staged", "loss", "restore", "undo", "redo"]
PUT_BACK: tuple[Kind, ...] = ("restore", "undo", "redo")
Tool = Literal["read", "edit", "write", "talk", "command", "other"]


def content_id(data: bytes) -> str:
    """As git names a blob, so that a clean file's content is found in its repository."""
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def unread_id(signature: str) -> str:
    """Stands for the content of a file that is known by its time and size alone."""
    return _UNREAD + signature


class Version(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A path at one moment. The store holds its fields by place, so new ones go last."""

    # Empty if there is no file. For a link, the content is its target. Whether it was kept, only the store can say.
    content: str = ""
    mode: int = 0
    # On disk, or -1 if that is not known. Tells whether git converted a committed file.
    size: int = 0
    signature: str = ""
    # As HEAD had it. `content` is then git's blob, before any filter.
    committed: bool = False
    # HEAD's blob beneath an uncommitted version, and the index's if that differs from both.
    base: str = ""
    staged: str = ""
    # The session that changed it last. Empty for anyone else.
    session: str = ""
    # The uncommitted content that this session found there.
    inherited: str = ""
    # What counts as others' work here changed during a command, so it may be that command's.
    doubtful: bool = False
    ignored: bool = False
    # It stood in the index or a stash, so it is kept as git's blob, before any filter.
    is_blob: bool = False

    @property
    def exists(self) -> bool:
        return bool(self.content)

    @property
    def is_unread(self) -> bool:
        return self.content.startswith(_UNREAD)

    def same_as(self, other: "Version") -> bool:
        """In content, whatever the mode."""
        if self.is_unread or other.is_unread:
            return self.signature == other.signature
        return self.content == other.content

    def holds_work_of_others(self, sessions: Collection[str]) -> bool:
        return not self.committed and (self.session not in sessions or bool(self.inherited))


def from_git(content: str, mode: int, base: str) -> Version:
    """One that stood in the index or a stash."""
    return Version(content, mode, -1, base=base, is_blob=True)


class FileChange(msgspec.Struct, frozen=True, gc=False):
    path: str
    before: Version
    after: Version


class Call(msgspec.Struct, frozen=True):
    """A tool call, and the prompt that led to it."""

    id: str
    session: str
    prompt: str
    prompt_text: str
    tool: Tool
    # The start of its command, or its path.
    subject: str


class Step(msgspec.Struct):
    root: str
    time: int
    kind: Kind
    author: Author
    # Several when tools ran side by side, perhaps in more than one conversation.
    calls: list[Call] = []
    old_head: str | None = None
    head: str | None = None
    id: int = 0
