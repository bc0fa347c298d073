"""Makes one index of a split one: the entries of a shared file, with a few deleted, replaced and added."""

import struct
from array import array
from bisect import bisect_left
from itertools import islice

from ...tasks import paced
from .index_file import IndexFile
from .index_format import HEADER, STAGE, STAT_SIZE, find_link, parse_entries, read_header

_LONGEST_NAME_COUNTED = 0xFFF


def _read_bitmap(data: bytes, offset: int) -> tuple[list[int], int]:
    """The positions that an EWAH bitmap sets, and where it ends (see git's bitmap-format)."""
    _, length = struct.unpack_from(">II", data, offset)
    words = iter(struct.unpack_from(f">{length}Q", data, offset + 8))
    positions, start = [], 0
    for marker in words:
        run = 64 * (marker >> 1 & 0xFFFFFFFF)
        positions += range(start, start + run * (marker & 1))
        start += run
        for word in islice(words, marker >> 33):
            while word:
                positions.append(start + (word & -word).bit_length() - 1)
                word &= word - 1
            start += 64
    return positions, offset + 8 + 8 * length + 4


class SplitIndex:
    def __init__(self, file: IndexFile, id_size: int) -> None:
        self._file = file
        self._id_size = id_size
        self._flags_at = STAT_SIZE + id_size
        self._shared_id = bytes(id_size)
        # The shared entries as version 3 writes them, where each begins, and where the last ends.
        self._shared = b""
        self._offsets = array("I", [0])
        self._shared_version = 2

    async def join(self, data: bytes) -> bytes | None:
        """None if this index is not split."""
        version, count = read_header(data)
        parsing = islice(parse_entries(data, HEADER.size, b"", version, self._id_size), count)
        entries = [entry async for entry in paced(parsing, 1000)]
        link = find_link(data, entries[-1][2] if entries else HEADER.size, self._id_size)
        if link is None:
            return None
        await self._read_shared(link[: self._id_size])
        deleted, replaced = [], []
        if len(link) > self._id_size:
            deleted, end = _read_bitmap(link, self._id_size)
            replaced, _ = _read_bitmap(link, end)
        # The replacements come first, and have no names.
        in_place = {
            position: self._encode(self._key_at(position)[0], header)
            async for position, (_, header, _) in paced(zip(replaced, entries, strict=False), 500)
        }
        in_place |= dict.fromkeys(deleted, b"")
        added: dict[int, list[bytes]] = {}
        positions = range(len(self._offsets) - 1)
        async for name, header, _ in paced(entries[len(replaced) :], 100):
            key = name, header[self._flags_at] & STAGE
            position = bisect_left(positions, key, key=self._key_at)
            if position in positions and self._key_at(position) == key:
                in_place[position] = b""
            added.setdefault(position, []).append(self._encode(name, header))
        count = len(positions) - sum(not entry for entry in in_place.values()) + sum(map(len, added.values()))
        header = HEADER.pack(b"DIRC", min(max(version, self._shared_version), 3), count)
        return b"".join([header, *self._spliced(in_place, added)])

    def _spliced(self, in_place: dict[int, bytes], added: dict[int, list[bytes]]) -> list[bytes | memoryview]:
        """`added` holds the entries that go before each position."""
        shared, parts, offset = memoryview(self._shared), [], 0
        for position in sorted(in_place.keys() | added.keys()):
            parts += shared[offset : self._offsets[position]], *added.get(position, ()), in_place.get(position, b"")
            offset = self._offsets[position + (position in in_place)]
        return [*parts, shared[offset:]]

    async def _read_shared(self, shared_id: bytes) -> None:
        if shared_id == self._shared_id:
            return
        shared, offsets, version = bytearray(), array("I", [0]), 2
        if any(shared_id):
            data = await self._file.read_shared(shared_id.hex())
            version, count = read_header(data)
            entries = islice(parse_entries(data, HEADER.size, b"", version, self._id_size), count)
            async for name, header, _ in paced(entries, 500):
                shared += self._encode(name, header)
                offsets.append(len(shared))
        self._shared_id, self._shared, self._offsets, self._shared_version = shared_id, bytes(shared), offsets, version

    def _key_at(self, position: int) -> tuple[bytes, int]:
        """What entries are sorted by."""
        name, header, _ = next(parse_entries(self._shared, self._offsets[position], b"", 3, self._id_size))
        return name, header[self._flags_at] & STAGE

    def _encode(self, name: bytes, header: bytes) -> bytes:
        at = self._flags_at
        flags = (header[at] & 0xF0) << 8 | min(len(name), _LONGEST_NAME_COUNTED)
        return header[:at] + flags.to_bytes(2) + header[at + 2 :] + name + bytes(8 - (len(header) + len(name)) % 8)
