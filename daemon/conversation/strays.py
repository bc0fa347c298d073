"""Others' work that a command has moved out of the record's view. Its last copy is there, so its end is a loss."""

import contextlib
import os
import stat

from ...state.rules.shell.places import named_paths
from ...state.rules.shell.runs import check_run
from ...state.store.disk import read_from_disk
from ...state.store.memory import Stray
from ...state.store.records import FileChange, Version
from ..trees.git.crowds import folder_signature
from .context import Context
from .survival import Work, is_discarded

_MOST_PLACES_TRIED = 200
_MOST_FOLLOWED = 200


def _signature(place: str) -> str:
    with contextlib.suppress(OSError):
        if stat.S_ISDIR((info := os.lstat(place)).st_mode):
            return folder_signature(info.st_ino)
    return read_from_disk(place, -1).version.signature


def _holds(place: str, version: Version) -> bool:
    if stat.S_ISDIR(version.mode):
        return _signature(place) == version.signature
    return read_from_disk(place).version.same_as(version)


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
            if _holds(place, before):
                return place
    return None


def _follow(context: Context, place: str, root: str, path: str, version: Version) -> None:
    strays = context.memory.strays
    if not context.scene.follows(place):
        strays[place] = Stray(root, path, version, _signature(place))
        if len(strays) > _MOST_FOLLOWED:
            del strays[next(iter(strays))]


def was_carried_off(context: Context, root: str, path: str, before: Version) -> bool:
    """If so, it is followed from now on."""
    place = _new_place(context, path, before)
    if place:
        _follow(context, place, root, path, before)
    return place is not None


def take_changed_strays(context: Context) -> dict[str, Stray]:
    """They are no longer followed. Before a command, these are someone else's doing."""
    strays = context.memory.strays
    changed = [place for place, stray in strays.items() if _signature(place) != stray.signature]
    return {place: strays.pop(place) for place in changed}


def _lives_on(context: Context, place: str, stray: Stray) -> bool:
    """In its place, or back in its tree."""
    version = stray.version
    if any(version.same_as(other) for other in context.recorder.ledger(stray.root).files.values()):
        return True
    text = context.contents.at_hand(version.content)
    files = [found for path in (place, stray.path) if (found := read_from_disk(path)).version.exists]
    if text is None:
        return os.path.isdir(stray.path) or any(2 * file.version.size >= version.size for file in files)
    return any(not is_discarded(Work(text, text, b""), file.data or b"") for file in files)


def lost_strays(context: Context) -> dict[str, list[FileChange]]:
    """After commands. By root, under the paths that they had there."""
    lost: dict[str, list[FileChange]] = {}
    for place, stray in take_changed_strays(context).items():
        if place in context.lost_paths:
            continue
        if new_place := _new_place(context, place, stray.version):
            _follow(context, new_place, stray.root, stray.path, stray.version)
        elif not _lives_on(context, place, stray):
            context.lost_paths.add(place)
            change = FileChange(stray.path, stray.version, read_from_disk(stray.path).version)
            lost.setdefault(stray.root, []).append(change)
    return lost
