"""Git's index, versions 2 to 4, kept as raw blocks of entries (see gitformat-index).

A new index is compared block by block with the last one, and only the blocks that differ are parsed. A library would
parse all of it each time, while holding up every other client.
"""

import asyncio
import os
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice, takewhile, tee
from operator import attrgetter
from typing import NamedTuple

from ....state.base.paths import parent_of
from ...watching.folders import lineage
from ...watching.watcher import Unwatchable
from .index_file import IndexFile, Written
from .index_format import (
    ASSUMED,
    EXTENDED,
    HEADER,
    SKIPPED,
    STAGE,
    STAT_SIZE,
    RawEntry,
    find_link,
    parse_entries,
    read_header,
)
from .split_index import SplitIndex
from .tracked import MOST_HIDDEN, Staged, Tracked

GITLINK = 0o160000
_BLOCK_ENTRIES = 16
_STAT = struct.Struct(">8xII8xI8xI")
_MOST_CHANGES = 5000
_MOST_LOOKUPS_REMEMBERED = 200


class IndexEntry(NamedTuple):
    mtime: int
    mtime_nanoseconds: int
    mode: int
    size: int
    blob: str
    # Not conflicted, assumed unchanged, skipped or only intended.
    plain: bool
    assumed: bool
    skipped: bool


class _Block(NamedTuple):
    first: bytes
    # Version 4 writes each name as a change to the one before it.
    name_before: bytes
    last: bytes
    entries: int
    data: bytes


Changes = dict[str, tuple[IndexEntry | None, IndexEntry | None]]


def _not_plain(entry: IndexEntry | None) -> IndexEntry | None:
    return entry and entry._replace(plain=False)


_first_of, _entries_of, _data_of = attrgetter("first"), attrgetter("entries"), attrgetter("data")


def _unchanged_run(blocks: list[_Block], start: int, data: bytes, offset: int, name_before: bytes) -> list[_Block]:
    """The blocks from `start` on that follow each other in `data`. A loop of ours would take three times as long."""
    if start >= len(blocks) or blocks[start].name_before != name_before:
        return []
    texts, same_texts = tee(map(_data_of, map(blocks.__getitem__, range(start, len(blocks)))))
    matches = map(data.startswith, texts, accumulate(map(len, same_texts), initial=offset))
    return blocks[start : start + sum(takewhile(bool, matches))]


def _repeats_an_entry(entries: list[RawEntry]) -> bool:
    """Git 2.39 can write such an index, and then counts each repetition."""
    return len({entry[:2] for entry in entries}) < len(entries)


class _Split(Exception):
    pass


class Index(Tracked):
    def __init__(self, file: IndexFile, id_size: int) -> None:
        super().__init__()
        self._file = file
        self._flags_at = STAT_SIZE + id_size
        self._id_size = id_size
        self._split: SplitIndex | None = None
        self._version = 0
        self._blocks: list[_Block] = []
        self._open_block: tuple[_Block | None, list[bytes], list[bytes]] = None, [], []
        self._last_changes: Changes = {}
        self._looked_up: dict[str, IndexEntry | None] = {}
        self.count = 0
        self.written = Written()
        # Git reads the files that are as new as the index, so a date that git did not give it changes the status.
        self.was_redated = False

    @property
    def may_have_skipped(self) -> bool:
        """Version 2 has no room for the skip-worktree flag."""
        return self._version > 2

    @property
    def is_split(self) -> bool:
        return self._split is not None

    def _parse(self, data: bytes, offset: int, name: bytes) -> Iterator[RawEntry]:
        return parse_entries(data, offset, name, self._version, self._id_size)

    def _contents(self, block: _Block) -> list[RawEntry]:
        return list(islice(self._parse(block.data, 0, block.name_before), block.entries))

    def _decode(self, header: bytes) -> IndexEntry:
        flags = header[self._flags_at]
        extended = header[self._flags_at + 2] if flags & EXTENDED else 0
        plain = not (flags & (ASSUMED | STAGE) or extended)
        blob = header[STAT_SIZE : self._flags_at].hex()
        return IndexEntry._make((*_STAT.unpack_from(header), blob, plain, flags >= ASSUMED, extended & SKIPPED > 0))

    async def reload(self) -> Changes | None:
        """The entries whose bytes changed, as (old, new), or None if they are too many to list."""
        try:
            try:
                return await self._load()
            except _Split:
                self._split = SplitIndex(self._file, self._id_size)
                return await self._load()
            except FileNotFoundError:  # Git has split it anew, and deleted the shared part.
                return await self._load()
        except (OSError, ValueError, IndexError, struct.error, _Split) as error:
            raise Unwatchable(f"Git's index cannot be read ({error}).") from error

    async def _load(self) -> Changes | None:
        data, written = await self._file.read()
        if joined := self._split and await self._split.join(data):
            data = joined
        else:
            self._split = None
        version, self.count = read_header(data)
        # Git moves between 2 and 3 as flags come and go, and writes the other entries alike.
        comparable = self._version and (version == 4) == (self._version == 4)
        known_version, self._version = self._version, version
        try:
            changes = await self._compare(data, self._blocks if comparable else None)
        except _Split:
            self._version = known_version
            raise
        self.was_redated, self.written = written.redates(self.written), written
        return changes

    async def _compare(self, data: bytes, known: list[_Block] | None) -> Changes | None:
        changes: Changes | None = None if known is None else {}
        old = known or []
        blocks: list[_Block] = []
        offset, left, name, position, parsed = HEADER.size, self.count, b"", 0, 0
        while position < len(old) or left:
            run = _unchanged_run(old, position, data, offset, name)
            if run and (entries_in_run := sum(map(_entries_of, run))) <= left:
                blocks += run
                offset, left = offset + sum(map(len, map(_data_of, run))), left - entries_in_run
                name, position = run[-1].last, position + len(run)
                continue
            block, position = old[position] if position < len(old) else None, position + 1
            limit = old[position].first if position < len(old) else None
            before = self._contents(block) if block and changes is not None else []
            after: list[RawEntry] = []
            entries = islice(self._parse(data, offset, name), left)
            if limit is not None:
                entries = takewhile(lambda entry, limit=limit: entry[0] < limit, entries)
            while chunk := list(islice(entries, _BLOCK_ENTRIES)):
                last, _, end = chunk[-1]
                blocks.append(_Block(chunk[0][0], name, last, len(chunk), data[offset:end]))
                offset, left, name = end, left - len(chunk), last
                if changes is not None:
                    after += chunk
                    changes = None if len(changes) + len(after) > _MOST_CHANGES else changes
                if (parsed := parsed + 1) % 64 == 0:
                    await asyncio.sleep(0)
            if _repeats_an_entry(before) or _repeats_an_entry(after):
                changes = None
            if changes is not None:
                self._record(changes, before, after)
        if find_link(data, offset, self._id_size) is not None:
            raise _Split("it is split")
        self._blocks = blocks
        self._last_changes = changes or {}
        if changes is None:
            self._looked_up.clear()
        for path in self._last_changes:
            self._looked_up.pop(path, None)
        return changes

    def _record(self, changes: Changes, before: list[RawEntry], after: list[RawEntry]) -> None:
        sides = {entry[:2] for entry in before}, {entry[:2] for entry in after}
        old, new = dict(sides[0] - sides[1]), dict(sides[1] - sides[0])
        unchanged = {name for name, _ in sides[0] & sides[1]}
        for name in old.keys() | new.keys():
            was, now = old.get(name), new.get(name)
            path = os.fsdecode(name)
            # The stages of a conflict can lie in two blocks. Then neither half tells the whole change.
            whole = path not in changes
            change = (self._decode(was) if was and whole else None, self._decode(now) if now else None)
            # Git can write one name several times as it expands a sparse index. Then only git knows which counts.
            if name in unchanged:
                change = _not_plain(change[0]), _not_plain(change[1])
            changes[path] = change

    def _seek(self, name: bytes) -> tuple[bytes, bytes]:
        """The first entry at or after `name`, or empty bytes."""
        position = max(bisect_right(self._blocks, name, key=_first_of) - 1, 0)
        for block in self._blocks[position : position + 2]:
            if block.last >= name:
                if self._open_block[0] is not block:
                    contents = self._contents(block)
                    self._open_block = block, [entry[0] for entry in contents], [entry[1] for entry in contents]
                _, names, headers = self._open_block
                found = bisect_left(names, name)
                return names[found], headers[found]
        return b"", b""

    def entry(self, path: str) -> IndexEntry | None:
        if path in self._last_changes and (new := self._last_changes[path][1]) and new.plain:
            return new
        if path not in self._looked_up:
            if len(self._looked_up) >= _MOST_LOOKUPS_REMEMBERED:
                self._looked_up.clear()
            name = os.fsencode(path)
            found, header = self._seek(name)
            self._looked_up[path] = self._decode(header) if name and found == name else None
        return self._looked_up[path]

    def _first_name_from(self, name: bytes) -> bytes:
        return self._seek(name)[0]

    def names_in(self, folder: str) -> Iterator[str]:
        """Of its files and folders."""
        prefix = start = os.fsencode(folder and folder + "/")
        while (found := self._first_name_from(start)) and found.startswith(prefix):
            name, is_folder, _ = found[len(prefix) :].partition(b"/")
            yield os.fsdecode(name)
            start = prefix + name + (b"0" if is_folder else b"\0")  # "0" follows "/".

    def paths_in(self, folder: str) -> Iterator[str]:
        """Of the entries at any depth."""
        prefix = os.fsencode(folder and folder + "/")
        for block in self._blocks[max(bisect_right(self._blocks, prefix, key=_first_of) - 1, 0) :]:
            if block.first > prefix and not block.first.startswith(prefix):
                return
            yield from (os.fsdecode(name) for name, _, _ in self._contents(block) if name.startswith(prefix))

    def size_on_disk(self, path: str, blob: str) -> int:
        entries = self.entry(path), self._last_changes.get(path, (None, None))[0]
        # Git stores 0 for a size that it does not trust.
        return next((entry.size for entry in entries if entry and entry.blob == blob and entry.size), -1)

    def follow_flags(self, changes: Changes, is_sparse: bool) -> None:
        for path, (_, new) in changes.items():
            self.hidden.pop(path, None)
            (self.gitlinks.add if new and new.mode == GITLINK else self.gitlinks.discard)(path)
            is_hidden = new and (not is_sparse if new.skipped else new.assumed)
            if new and is_hidden and new.mode != GITLINK and len(self.hidden) < MOST_HIDDEN:
                self.hidden[path] = Staged(new.mode, new.blob)

    def is_submodule(self, folder: str) -> bool:
        entry = self.entry(folder)
        return entry is not None and entry.mode == GITLINK

    def in_sparse_folder(self, path: str) -> bool:
        """A sparse index has one entry for a whole folder, and does not say which files in it are tracked."""
        return self.may_have_skipped and self.entry(parent_of(self.widen(path)) + "/") is not None

    def may_be_made_sparse(self, path: str) -> bool:
        """Whether git may fold the folder above `path` into one entry. It folds only skipped entries."""
        if not (folder := parent_of(path)):
            return False
        nearest = self.entry(path) or self.entry(next(self.paths_in(path), "") or next(self.paths_in(folder), ""))
        return nearest is not None and nearest.skipped

    def may_track(self, folder: str) -> bool:
        return bool(self.entry(folder)) or self.has_beneath(folder) or self.in_sparse_folder(folder)

    def has_rules_for(self, path: str) -> bool:
        """A status reads a .gitignore that is outside a sparse checkout from the index. Our check-ignore does not."""
        if not self.may_have_skipped:
            return False
        files = (os.path.join(folder, ".gitignore") for folder in (*lineage(parent_of(path)), ""))
        return any((entry := self.entry(file)) and not entry.plain for file in files)
