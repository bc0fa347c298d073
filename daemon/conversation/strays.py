"""Others' work that a command has moved out of the record's view. Its last copy is there, so its end is a loss."""

import contextlib
import os
import stat
from collections.abc import Iterable

from ...state.rules.shell.places import named_paths
from ...state.rules.shell.runs import check_run
from ...state.store.disk import read_from_disk
from ...state.store.memory import Stray
from ...state.store.records import LARGEST_KEPT, FileChange, Version, unread_id
from ..trees.git.crowds import folder_signature
from .context import Context
from .heirs import Heirs
from .news import TreeNews
from .survival import Work, is_discarded

_MOST_PLACES_TRIED = 200
_MOST_FOLLOWED = 200


def version_at(place: str, largest: int = LARGEST_KEPT) -> Version:
    """Of a file, or of a folder as a whole."""
    with contextlib.suppress(OSError):
        if stat.S_ISDIR((info := os.lstat(place)).st_mode):
            return Version(unread_id(""), info.st_mode, 1, folder_signature(info.st_ino))
    return read_from_disk(place, largest).version


def _new_place(context: Context, path: str, before: Version) -> str | None:
    """Where a command line shows it to have been moved or copied."""
    cwd, path = context.scene.cwd, path.rstrip("/")
    for tool in context.commands:
        named = named_paths(tool.command, cwd) if check_run(tool.command, ["mv", "git mv", "cp"], True, cwd) else []
        endings = {os.path.basename(path)}
        for source in named:
            if path.startswith(source + "/"):
                endings |= {path[len(source) + 1 :], path[len(os.path.dirname(source)) + 1 :]}
        places = [*named, *(f"{target}/{ending}" for target in named for ending in endings)]
        for place in places[:_MOST_PLACES_TRIED]:
            if version_at(place).same_as(before):
                return place
    return None


def _follow(context: Context, place: str, root: str, path: str, version: Version) -> None:
    strays = context.memory.strays
    if not context.scene.follows(place):
        strays[place] = Stray(root, path, version, version_at(place))
        if len(strays) > _MOST_FOLLOWED:
            del strays[next(iter(strays))]


def was_carried_off(context: Context, root: str, path: str, before: Version) -> bool:
    """If so, it is followed from now on."""
    place = _new_place(context, path, before)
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


def _holds_its_work(place: str, stray: Stray, work: Work | None, is_substitution: bool) -> bool:
    if work is None:
        return 2 * version_at(place, -1).size >= stray.version.size
    return os.path.lexists(place) and not is_discarded(work, read_from_disk(place).data or b"", is_substitution)


def _lives_on(context: Context, place: str, stray: Stray, heirs: list[Heirs]) -> bool:
    text = context.contents.at_hand(stray.version.content)
    work = None if text is None else Work(text, text, b"")
    is_in_place = _holds_its_work(place, stray, work, context.is_substitution)
    if new_place := place if is_in_place else _new_place(context, place, stray.present):
        _follow(context, new_place, stray.root, stray.path, stray.version)
        return True
    if _holds_its_work(stray.path, stray, work, context.is_substitution):
        return True
    return work is not None and any(one.has_edited(place, stray.version, work) for one in heirs)


def lost_strays(context: Context, all_news: list[TreeNews]) -> dict[str, list[FileChange]]:
    """After tools. By root, under the paths that they had there."""
    strays, heirs = context.memory.strays, [Heirs(context, news) for news in all_news]
    for place, stray in list(strays.items()):
        if any(one.has_copy(stray.present) or one.has_copy(stray.version) for one in heirs):
            del strays[place]  # It is in view again.
    written = (tool.path for tool in context.turn.tools if tool.kind in ("edit", "write"))
    lost: dict[str, list[FileChange]] = {}
    for place, stray in take_changed_strays(context, strays if context.commands else set(written)).items():
        if place not in context.lost_paths and not _lives_on(context, place, stray, heirs):
            context.lost_paths.add(place)
            change = FileChange(stray.path, stray.version, read_from_disk(stray.path).version)
            lost.setdefault(stray.root, []).append(change)
    return lost
