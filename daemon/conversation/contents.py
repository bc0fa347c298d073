"""Finds a content by its id. What the model has read is held in memory only, since it may be a secret."""

from ...state.store.contents import read_content
from ...state.store.records import content_id
from ..record.git_objects import read_blob
from ..record.recorder import Recorder
from ..trees.tree import Tree

LARGEST_COMPARED = 1 << 20
_MOST_HELD = 4 << 20


class Contents:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._held: dict[str, bytes] = {}
        self._size = 0

    def hold(self, content: str, data: bytes | None) -> None:
        if data is None or len(data) > LARGEST_COMPARED:
            return
        self._size += len(data) - len(self._held.pop(content, b""))
        self._held[content] = data
        while self._size > _MOST_HELD:
            self._size -= len(self._held.pop(next(iter(self._held))))

    def at_hand(self, content: str) -> bytes | None:
        return self._held[content] if content in self._held else read_content(self._recorder.store, content)

    async def text_of(self, tree: Tree | None, content: str) -> bytes | None:
        """No file counts as an empty one."""
        return await self.find(tree, content) if content else b""

    async def find(self, tree: Tree | None, content: str, head_blob: str = "") -> bytes | None:
        """`head_blob` may be the same text, under another hash or with other line ends."""
        data = self.at_hand(content)
        if data is None and content.isalnum():
            data = await read_blob(tree, content)
        if data is None and head_blob and (committed := await read_blob(tree, head_blob)) is not None:
            forms = committed, committed.replace(b"\n", b"\r\n")
            data = next((form for form in forms if content_id(form) == content), None)
        return data
