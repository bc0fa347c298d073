"""Holds small ignored files, such as `.env`, in memory. One is stored only when a tool call deletes or replaces it."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from ...state.diffs import is_binary
from ...state.store.disk import OnDisk, read_from_disk
from ...state.store.presences import Claim
from ...state.store.records import Call, FileChange, Step, Version, content_id, unread_id
from ...state.store.steps import add_step, make_room_for
from ..record.attribution import Attribution
from ..record.ledger import Entry
from ..record.recorder import Recorder
from ..stamps import CLOCK_SLACK_NS, written_ns
from ..trees.dirty_files import DirtyFile, LogPosition
from ..trees.ignored_files import LARGEST
from .context import Context
from .survival import keeps_all_words

_MOST_BYTES = 1 << 20
_MOST_MADE = 200


class _Found(NamedTuple):
    root: str
    file: DirtyFile


class IgnoredFiles:
    def __init__(self) -> None:
        self._held: dict[str, OnDisk] = {}
        self._positions: dict[str, LogPosition] = {}

    def _are_untouched(self, context: Context) -> bool:
        trees = context.ignored_files
        return trees.keys() == self._positions.keys() and all(
            ignored.changed_since(self._positions[root]) == set() for root, ignored in trees.items()
        )

    def hold(self, context: Context) -> None:
        """Just before a tool that can write."""
        if self._are_untouched(context):
            return
        held, room, made = {}, _MOST_BYTES, context.memory.made_ignored
        for root, ignored in context.ignored_files.items():
            for name, file in sorted(ignored.files.items(), key=lambda item: item[1].size):
                path = f"{root}/{name}"
                if made.get(path) != file.fingerprint.signature:
                    made.pop(path, None)  # Somebody else has changed it.
                if path in made or file.size > room or not context.recorder.policy.keeps(root, path):
                    continue
                found = self._held.get(path)
                if not found or found.changed_ns != file.ctime_ns:
                    found = read_from_disk(path, LARGEST)
                if found.data and not is_binary(found.data):
                    held[path], room = found, room - file.size
        self._held = held
        self._positions = {root: ignored.position for root, ignored in context.ignored_files.items()}

    def export(self) -> dict[str, str]:
        return {path: f"{file.version.mode}:{(file.data or b'').hex()}" for path, file in self._held.items()}

    def take_back(self, exported: dict[str, str]) -> None:
        for path, text in exported.items():
            mode, _, digits = text.partition(":")
            data = bytes.fromhex(digits)
            self._held[path] = OnDisk(Version(content_id(data), int(mode), len(data)), data)
            self._positions = {}

    def record_taken(self, context: Context, attribution: Attribution, claims: tuple[Claim, ...]) -> None:
        """While the claims of the tools that have run still stand."""
        if self._are_untouched(context):
            return
        made, new = context.memory.made_ignored, self._new_files(context)
        destroyers = set(_destroyers(claims))
        for path, held in list(self._held.items()):
            now = read_from_disk(path, LARGEST)
            if now.version.content == held.version.content:
                continue
            del self._held[path]
            if now.version.exists and keeps_all_words(held.data or b"", now.data or b""):
                continue
            if heirs := [other for other in new if _holds_all_of(other, held)]:
                # It was moved, and perhaps added to.
                new = {other: found for other, found in new.items() if other not in heirs}
                continue
            root = _root_of(path, context.memory.trees)
            verdict = attribution.judge(root, path, now.version, now.changed_ns)
            if root and destroyers.intersection(verdict.calls):
                _record(context.recorder, Step(root, 0, "change", verdict.author, list(verdict.calls)), path, held, now)
        made |= _made_by_tools(context, attribution, claims, new)
        while len(made) > _MOST_MADE:
            del made[next(iter(made))]

    def record_unreported(self, recorder: Recorder, claims: tuple[Claim, ...]) -> None:
        """The agent or this process is ending while a tool runs, so no sync will tell what that has taken."""
        calls = _destroyers(tuple(claim for claim in claims if not claim.ended))
        for path, held in list(self._held.items()) if calls else ():
            now, root = read_from_disk(path, LARGEST), _root_of(path, self._positions)
            if root and not (now.version.exists and keeps_all_words(held.data or b"", now.data or b"")):
                _record(recorder, Step(root, 0, "change", "concurrent", calls), path, self._held.pop(path), now)

    def _new_files(self, context: Context) -> dict[str, _Found]:
        """Those that are neither held, nor as a tool call made them."""
        made, new = context.memory.made_ignored, {}
        for root, ignored in context.ignored_files.items():
            for name, file in ignored.files.items():
                path = f"{root}/{name}"
                if path not in self._held and made.get(path) != file.fingerprint.signature:
                    new[path] = _Found(root, file)
        return new


def _root_of(path: str, roots: Iterable[str]) -> str:
    return max((root for root in roots if path.startswith(root + "/")), key=len, default="")


def _destroyers(claims: tuple[Claim, ...]) -> list[Call]:
    """An edit names the text that it replaces."""
    return [claim.call for claim in claims if not claim.harmless and claim.call.tool != "edit"]


def _record(recorder: Recorder, step: Step, path: str, held: OnDisk, now: OnDisk) -> None:
    recorder.keep(step.root, path, held.data or b"")
    make_room_for(recorder.store, 1)
    change = FileChange(path, replace(held.version, ignored=True), replace(now.version, ignored=True))
    add_step(recorder.store, *recorder.ledger(step.root).remember(Entry(step, [change])))


def _made_by_tools(
    context: Context, attribution: Attribution, claims: tuple[Claim, ...], new: dict[str, _Found]
) -> dict[str, str]:
    """With their signatures. Such a file is nobody else's work, until somebody else changes it."""
    made, began = {}, min(claim.started for claim in claims) * 1e6 - CLOCK_SLACK_NS
    for path, (root, file) in new.items():
        version = Version(unread_id(""), signature=file.fingerprint.signature)
        verdict = attribution.judge(root, path, version, file.ctime_ns, is_first_look=True)
        # One that was moved in has kept its time.
        if verdict.sessions == context.memory.sessions and written_ns(path) >= began:
            made[path] = version.signature
    return made


def _holds_all_of(path: str, held: OnDisk) -> bool:
    data = read_from_disk(path, LARGEST).data
    return bool(data and keeps_all_words(held.data or b"", data))
