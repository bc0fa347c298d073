"""Holds small ignored files, such as `.env`, in memory. One is stored only when a tool call deletes or replaces it."""

from msgspec.structs import replace

from ...state.diffs import is_binary
from ...state.store.disk import OnDisk, read_from_disk
from ...state.store.records import FileChange, Step, Version, content_id, unread_id
from ...state.store.steps import add_step, make_room_for
from ..record.attribution import Attribution
from ..record.ledger import Entry
from ..trees.dirty_files import LogPosition
from ..trees.ignored_files import LARGEST
from .context import Context
from .survival import keeps_all_words

_MOST_BYTES = 1 << 20
_MOST_MADE = 200


class IgnoredFiles:
    def __init__(self) -> None:
        self._held: dict[str, OnDisk] = {}
        self._positions: dict[str, LogPosition] = {}

    def _are_untouched(self, context: Context) -> bool:
        trees = context.scene.trees
        return trees.keys() == self._positions.keys() and all(
            tree.ignored.changed_since(self._positions[root]) == set() for root, tree in trees.items()
        )

    def hold(self, context: Context) -> None:
        """Just before a tool that can write."""
        if self._are_untouched(context):
            return
        held, room, made = {}, _MOST_BYTES, context.memory.made_ignored
        for root, tree in context.scene.trees.items():
            for name, file in sorted(tree.ignored.files.items(), key=lambda item: item[1].size):
                path = f"{root}/{name}"
                is_own = made.get(path) == file.fingerprint.signature
                if is_own or file.size > room or not context.recorder.policy.keeps(root, path):
                    continue
                found = self._held.get(path)
                if not found or found.changed_ns != file.ctime_ns:
                    found = read_from_disk(path, LARGEST)
                if found.data and not is_binary(found.data):
                    held[path], room = found, room - file.size
        self._held = held
        self._positions = {root: tree.ignored.position for root, tree in context.scene.trees.items()}

    def export(self) -> dict[str, str]:
        return {path: f"{file.version.mode}:{(file.data or b'').hex()}" for path, file in self._held.items()}

    def take_back(self, exported: dict[str, str]) -> None:
        for path, text in exported.items():
            mode, _, digits = text.partition(":")
            data = bytes.fromhex(digits)
            self._held[path] = OnDisk(Version(content_id(data), int(mode), len(data)), data)
            self._positions = {}

    def record_taken(self, context: Context, attribution: Attribution) -> None:
        """While the claims of the tools that have run still stand."""
        if self._are_untouched(context):
            return
        were_there = dict(self._held)
        for path, held in list(self._held.items()):
            now = read_from_disk(path, LARGEST)
            if now.version.content == held.version.content:
                continue
            del self._held[path]
            root = max((root for root in context.memory.trees if path.startswith(root + "/")), key=len, default="")
            verdict = attribution.judge(root, path, now.version, now.changed_ns)
            is_edit = any(call.tool == "edit" for call in verdict.calls)
            is_replaced = not now.version.exists or not keeps_all_words(held.data or b"", now.data or b"")
            if root and context.is_mine(list(verdict.calls)) and is_replaced and not is_edit:
                self._record(context, Step(root, 0, "change", verdict.author, list(verdict.calls)), path, held, now)
        self._note_made(context, attribution, were_there)

    def _record(self, context: Context, step: Step, path: str, held: OnDisk, now: OnDisk) -> None:
        context.keep(step.root, path, held.data or b"")
        after = replace(now.version, content=unread_id(now.version.signature)) if now.version.exists else now.version
        make_room_for(context.store, 1)
        change = FileChange(path, replace(held.version, ignored=True), replace(after, ignored=True))
        add_step(context.store, *context.recorder.ledger(step.root).remember(Entry(step, [change])))

    def _note_made(self, context: Context, attribution: Attribution, were_there: dict[str, OnDisk]) -> None:
        """A file that a tool call made is nobody else's work, until somebody else changes it."""
        made = context.memory.made_ignored
        moved = {held.version.content for path, held in were_there.items() if path not in self._held}
        for root, tree in context.scene.trees.items():
            for name, file in tree.ignored.files.items():
                path = f"{root}/{name}"
                if (path in were_there and path not in made) or made.get(path) == file.fingerprint.signature:
                    continue
                version = Version(unread_id(""), signature=file.fingerprint.signature)
                verdict = attribution.judge(root, path, version, file.ctime_ns, is_first_look=True)
                is_made = verdict.sessions == context.memory.sessions
                if is_made and not (moved and read_from_disk(path, LARGEST).version.content in moved):
                    made[path] = file.fingerprint.signature
        while len(made) > _MOST_MADE:
            del made[next(iter(made))]
