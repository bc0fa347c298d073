"""The entries of an index file, versions 2 to 4 (see gitformat-index)."""

import struct
from collections.abc import Iterator

HEADER = struct.Struct(">4sII")
STAT_SIZE = 40
# In the first byte of an entry's flags, and of its extended flags.
ASSUMED, EXTENDED, STAGE = 0x80, 0x40, 0x30
SKIPPED = 0x40

RawEntry = tuple[bytes, bytes, int]  # Name, the bytes before it, and where the next entry starts.


def read_header(data: bytes) -> tuple[int, int]:
    """The version, and the number of entries."""
    signature, version, count = HEADER.unpack_from(data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("unknown format")
    return version, count


def parse_entries(data: bytes, offset: int, name: bytes, version: int, id_size: int) -> Iterator[RawEntry]:
    """Without end. `name` is that of the entry before `offset`."""
    flags_at, compressed = STAT_SIZE + id_size, version == 4
    while True:
        start = offset + flags_at + (4 if data[offset + flags_at] & EXTENDED else 2)
        header = data[offset:start]
        if compressed:
            dropped = data[start] & 0x7F
            while data[start] & 0x80:
                start += 1
                dropped = ((dropped + 1) << 7) | (data[start] & 0x7F)
            end = data.index(0, start + 1)
            name = name[: len(name) - dropped] + data[start + 1 : end]
            offset = end + 1
        else:
            end = data.index(0, start)
            name = data[start:end]
            offset += (end - offset + 8) & ~7
        yield name, header, offset


def find_link(data: bytes, offset: int, id_size: int) -> bytes | None:
    """The extension that a split index has, among those from `offset` on."""
    while offset + 8 <= len(data) - id_size:
        extension, size = struct.unpack_from(">4sI", data, offset)
        offset += 8 + size
        if extension == b"link":
            return data[offset - size : offset]
    return None
