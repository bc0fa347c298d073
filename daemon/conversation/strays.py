"""Others' work that a command has moved out of the record's view. Its last copy is there, so its end is a loss."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ...state.rules.shell.places import named_paths
from ...state.rules.shell.runs import check_run
from ...state.store.disk import read_from_disk
from ...state.store.memory import Stray
from ...state.store.records import LARGEST_KEPT, FileChange, Version, unread_id
from ..stamps import CLOCK_SLACK_NS
from ..trees.git.crowds import folder_signature
from .context import Context
from .heirs import Heirs
from .survival import Work, is_edited_copy, lives_in, loses_a_value

_CARRIERS = ["mv", "git mv", "cp", "rsync", "find"]
_MOST_PLACES_TRIED = 200
_MOST_FOLLOWED = 200


def version_at(place: str, largest: int = LARGEST_KEPT) -> Version:
    """Of a file, or of a folder as a whole."""
    with contextlib.suppress(OSError):
        if stat.S_ISDIR((info := os.lstat(place)).st_mode):
            return Version(unread_id(""), info.st_mode, 1, folder_signature(info.st_ino))
    return read_from_disk(place, largest).version


def _places_named(context: Context, path: str) -> Iterator[str]:
    """Where a command line shows that it may have been moved or copied."""
    cwd, names = context.scene.cwd, path.strip("/").split("/")
    endings = ["/".join(names[-count:]) for count in range(1, len(names))]
    for tool in context.commands:
        named = named_paths(tool.command, cwd) if check_run(tool.command, _CARRIERS, True, cwd) else []
        inside = (f"{folder}/{ending}" for folder in filter(os.path.isdir, named) for ending in endings)
        yield from islice(chain(named, inside), _MOST_PLACES_TRIED)


def _new_place(context: Context, path: str, before: Version, work: Work | None) -> str | None:
    places = [place for place in _places_named(context, path) if os.path.lexists(place)]
    for place in places:
        if version_at(place).same_as(before):
            return place
    if not (work and places):
        return None
    began = min(tool.started for tool in context.commands) * 1e6 - CLOCK_SLACK_NS
    for place in places:
        found = read_from_disk(place)
        is_new = place != path and found.changed_ns >= began and not context.scene.follows(place)
        if is_new and is_edited_copy(work, found.data or b"", context.substitutes_in(path, place)):
            return place
    return None


def _follow(context: Context, place: str, root: str, path: str, version: Version) -> None:
    strays = context.memory.strays
    if not context.scene.follows(place):
        strays[place] = Stray(root, path, version, version_at(place))
        if len(strays) > _MOST_FOLLOWED:
            del strays[next(iter(strays))]


def was_carried_off(context: Context, root: str, path: str, before: Version, work: Work | None = None) -> bool:
    """If so, it is followed from now on."""
    place = _new_place(context, path, before, work)
    if place:
        _follow(context, place, root, path, before)
    return place is not None


def take_changed_strays(context: Context, places: Iterable[str]) -> dict[str, Stray]:
    """They are no longer followed. Before a command, these are someone else's doing."""
    strays = context.memory.strays
    changed = [
        one for one in places if one in strays and version_at(one, -1).signature != strays[one].present.signature
    ]
    return {place: strays.pop(place) for place in changed}


def disturbed_strays(context: Context) -> dict[str, Stray]:
    """After tools, and before another file can be followed to the place of one."""
    written = {tool.path for tool in context.turn.tools if tool.kind in ("edit", "write")}
    return take_changed_strays(context, context.memory.strays if context.commands else written)


async def _work_of(context: Context, stray: Stray) -> Work | None:
    text, base = context.contents.at_hand(stray.version.content), stray.version.base
    committed = await context.contents.text_of(context.scene.trees.get(stray.root), base)
    return None if text is None else Work(text, text, committed or b"")


def _holds_its_work(context: Context, place: str, stray: Stray, work: Work | None) -> bool:
    if work is None:
        return 2 * version_at(place, -1).size >= stray.version.size
    text, is_substitution = read_from_disk(place).data or b"", context.substitutes_in(place)
    is_reset = stray.version.ignored and not is_substitution and loses_a_value(work.text, text)
    return not is_reset and lives_in(work, text, is_substitution)


async def _is_in_view(stray: Stray, heirs: Heirs) -> bool:
    return await heirs.has_copy(stray.present) or await heirs.has_copy(stray.version)


async def _lives_on(context: Context, place: str, stray: Stray, heirs: Heirs) -> bool:
    work = await _work_of(context, stray)
    # An edit names the text that it replaces.
    was_edited = not context.commands and all(tool.kind != "write" for tool in context.turn.tools if tool.path == place)
    is_in_place = was_edited or _holds_its_work(context, place, stray, work)
    if new_place := place if is_in_place else _new_place(context, place, stray.present, work):
        _follow(context, new_place, stray.root, stray.path, stray.version)
        return True
    if _holds_its_work(context, stray.path, stray, work):
        heirs.hand_on(stray.version, stray.path)
        return True
    return work is not None and await heirs.has_edited(place, stray.version, work)


async def lost_strays(context: Context, disturbed: dict[str, Stray], heirs: Heirs) -> dict[str, list[FileChange]]:
    """By root, under the paths that they had there."""
    for place, stray in list(context.memory.strays.items()):
        if await _is_in_view(stray, heirs):
            del context.memory.strays[place]
    lost: dict[str, list[FileChange]] = {}
    for place, stray in disturbed.items():
        if place in context.lost_paths or await _is_in_view(stray, heirs):
            continue
        if not await _lives_on(context, place, stray, heirs):
            context.lost_paths.add(place)
            change = FileChange(stray.path, stray.version, read_from_disk(stray.path).version)
            lost.setdefault(stray.root, []).append(change)
    return lost
