"""Compares one file with its index entry, where the answer is certain to be git's."""

import os
import re
import stat

from ....state.base.paths import parent_of
from ...watching.folders import lineage
from ..contents import LARGEST_READ, FileStat, object_id
from .config import Config
from .index import Index, IndexEntry

_REWRITES_CONTENT = re.compile(rb"filter|ident|working-tree-encoding")
_SUFFIX_LINE = re.compile(rb"^\*(\.[\w.-]+)[ \t].*", re.MULTILINE)
_REWRITES_LINE_ENDS = re.compile(rb"text|eol|crlf")
_MAYBE_NOT_TEXT = re.compile(rb"[\0-\x07\x0b\x0e-\x1a\x1c-\x1f\x7f]|\r(?!\n)")


def unstaged_letter(
    root: str, path: str, look: FileStat, entry: IndexEntry, index: Index, config: Config
) -> str | None:
    """ ".", "M" or "D", as `git status` would say. None means that git must be asked."""
    if not entry.plain or not stat.S_ISREG(entry.mode):
        return None
    if not look.mode:
        return "D"
    if not stat.S_ISREG(look.mode):
        return None
    if config.filemode and (look.mode ^ entry.mode) & stat.S_IXUSR:
        return "M"
    resized = look.size & 0xFFFFFFFF != entry.size
    # Git takes a new size as a change, before any filter. It stores 0 for a size that it does not trust.
    if resized and entry.size:
        return "M"
    is_same = _has_same_content(root, path, look, entry, index, config)
    if is_same is not False:
        return "." if is_same else None
    # Git reads a file only if its times look new. Whether nanoseconds count depends on how git was built.
    seconds, nanoseconds = divmod(look.mtime_ns, 1_000_000_000)
    racy = index.written.seconds <= entry.mtime and nanoseconds != entry.mtime_nanoseconds
    return "M" if resized or seconds & 0xFFFFFFFF != entry.mtime or racy else None


def _has_same_content(
    root: str, path: str, look: FileStat, entry: IndexEntry, index: Index, config: Config
) -> bool | None:
    """As git would store it. None if that is not certain."""
    data, is_same_raw = look.data, look.fingerprint.content == entry.blob
    attributes = None if data is None else _attributes_that_may_apply(root, path, index, config)
    if data is None or attributes is None or _REWRITES_CONTENT.search(attributes):
        return None
    has_attribute = bool(_REWRITES_LINE_ENDS.search(attributes))
    if not (has_attribute or config.autocrlf) or b"\r\n" not in data:
        return is_same_raw
    if not is_same_raw and object_id(config.hash_name, b"blob", data.replace(b"\r\n", b"\n")) != entry.blob:
        return False
    # Left to itself, git converts a text unless the index has it with CRLF.
    return True if not has_attribute and (is_same_raw or not _MAYBE_NOT_TEXT.search(data)) else None


def _attributes_that_may_apply(root: str, path: str, index: Index, config: Config) -> bytes | None:
    """Lines of attribute files. It leaves all patterns but `*.suffix` to git. None if they cannot all be read."""
    if config.attributes_from_tree:
        return None
    attributes = config.attributes
    for folder in (*lineage(parent_of(path)), ""):
        file = os.path.join(folder, ".gitattributes")
        if os.path.isfile(f"{root}/{file}"):
            try:
                with open(f"{root}/{file}", "rb") as opened:
                    attributes += b"\n" + opened.read(LARGEST_READ)
            except OSError:
                return None
        elif index.entry(file):  # Git falls back on the staged copy.
            return None
    if len(attributes) >= LARGEST_READ:
        return None
    name = os.fsencode(path).lower()
    return _SUFFIX_LINE.sub(lambda line: line[0] if name.endswith(line[1].lower()) else b"", attributes)
