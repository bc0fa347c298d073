"""Looks at each turn for changes to the files that no tree follows: ignored ones, and those outside the project."""

import os
from collections.abc import Iterator

from ...state.store.disk import OnDisk, read_from_disk, stat_signature
from ...state.store.memory import Polled
from ...state.store.records import Version
from ..stamps import CLOCK_SLACK_NS
from .contents import LARGEST_COMPARED
from .context import Context

_MOST_POLLED = 100


def poll_if_unfollowed(context: Context, path: str) -> None:
    polled = context.memory.polled
    if context.scene.follows(path):
        polled.pop(path, None)
    elif path not in polled:
        found = read_from_disk(path, LARGEST_COMPARED).version
        # It may have changed since the model saw it.
        seen = context.memory.about_to_see.get(path) or context.memory.seen.get(path)
        is_behind = seen is not None and seen.extent == "whole" and seen.content != found.content
        polled[path] = Polled(seen.content, "", 0) if seen and is_behind else _polled(found, context.now)
        if len(polled) > _MOST_POLLED:
            del polled[next(iter(polled))]


def _polled(version: Version, now: int) -> Polled:
    return Polled(version.content, version.signature, now)


def _is_untouched(path: str, was: Polled) -> bool:
    try:
        info = os.lstat(path)
    except OSError:
        return not was.content
    return stat_signature(info) == was.signature and info.st_ctime_ns < was.at - CLOCK_SLACK_NS


def poll(context: Context) -> Iterator[tuple[str, Version, OnDisk]]:
    """The files that have changed, as they were and are."""
    polled = context.memory.polled
    for path, was in list(polled.items()):
        if _is_untouched(path, was):
            continue
        found = read_from_disk(path, LARGEST_COMPARED)
        polled[path] = _polled(found.version, context.now)
        if found.version.content != was.content:
            yield path, Version(was.content, signature=was.signature), found
