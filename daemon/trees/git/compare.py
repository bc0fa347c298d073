"""Compares one file with its index entry, where the answer is certain to be git's."""

import os
import re
import stat

from ...watching.folders import lineage, parent_of
from ..contents import LARGEST_READ, Look
from .config import Config
from .index import Entry, Index

_REWRITES_CONTENT = re.compile(rb"filter|ident|working-tree-encoding")
_SUFFIX_LINE = re.compile(rb"^\*(\.[\w.-]+)[ \t].*", re.MULTILINE)
_REWRITES_LINE_ENDS = re.compile(rb"text|eol|crlf")


def unstaged_letter(root: str, path: str, look: Look, entry: Entry, index: Index, config: Config) -> str | None:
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
    if look.fingerprint.content is None or _may_be_converted(root, path, look, index, config):
        return None
    if look.fingerprint.content == entry.blob:
        return "."
    # Git reads a file only if its times look new. Whether nanoseconds count depends on how git was built.
    seconds, nanoseconds = divmod(look.mtime_ns, 1_000_000_000)
    racy = index.written.seconds <= entry.mtime and nanoseconds != entry.mtime_nanoseconds
    return "M" if resized or seconds & 0xFFFFFFFF != entry.mtime or racy else None


def _may_be_converted(root: str, path: str, look: Look, index: Index, config: Config) -> bool:
    """Errs towards yes: it looks for the attributes' names, and leaves all patterns but `*.suffix` to git."""
    if config.attributes_from_tree or (config.autocrlf and look.has_carriage_return):
        return True
    attributes = config.attributes
    for folder in (*lineage(parent_of(path)), ""):
        file = os.path.join(folder, ".gitattributes")
        if os.path.isfile(f"{root}/{file}"):
            try:
                with open(f"{root}/{file}", "rb") as opened:
                    attributes += b"\n" + opened.read(LARGEST_READ)
            except OSError:
                return True
        elif index.entry(file):  # Git falls back on the staged copy.
            return True
    if len(attributes) >= LARGEST_READ:
        return True
    name = os.fsencode(path).lower()
    attributes = _SUFFIX_LINE.sub(lambda line: line[0] if name.endswith(line[1].lower()) else b"", attributes)
    return bool(
        _REWRITES_CONTENT.search(attributes) or (look.has_carriage_return and _REWRITES_LINE_ENDS.search(attributes))
    )
