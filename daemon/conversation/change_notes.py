"""Tells the model which files changed behind its back, and how."""

import os
from zlib import crc32

from ...state.base.paths import is_within
from ...state.diffs import Hunk, hunks
from ...state.markers import marker_of
from ...state.store.disk import read_from_disk
from ...state.store.memory import Named, Seen
from ..record.editors_files import is_editors_file
from ..tasks import paced
from .contents import LARGEST_COMPARED
from .context import Context
from .listing import MOST_NAMED, Item, list_files
from .news import FileNews, Source

# For all of one request's notes on changed files, with their tags.
_MOST_CHARACTERS = 600
_TAGS = len("<pi-note>\n\n</pi-note>\n")
_MOST_RANGES = 3
_MOST_COUNTED = 5000
# A file that comes and goes is named as added, deleted and added again, and then no more.
_MOST_TIMES_NAMED = 3
_SENTENCES = {
    Source.PUT_BACK: "Put back to another version by pi-lookout: {}",
    Source.OTHER_AGENT: "Changed by another agent: {}",
    Source.OTHERS_COMMAND: "Changed during another agent's command: {}",
    Source.OUTSIDE: "Changed while none of your tools ran: {}",
    Source.COMMAND: "Changed during your last command, after you read them: {}",
}
_RESUMED = "Changed since this conversation was last active: {}"
_AFTER_OWN_TOOL = "Changed again just after you wrote them: {}"
_ANIMATE = (
    "Animate files that changed while your tools ran, and not through file_talk: {}\n"
    "Nothing was reverted. If the change was yours, tell the file's maintainer with file_talk."
)


def animate_note(context: Context, files: dict[str, FileNews], animate: frozenset[str]) -> str:
    """Takes the files that it names out of `files`."""
    if context.turn.maintainer or not context.scene.is_on("file_talk"):
        return ""
    paths = [path for path in animate.intersection(files) if files[path].before_command and files[path].is_changed]
    # The agent may have reached the maintainer from its shell.
    if paths and context.runs("pi-lookout talk"):
        paths = [path for path in paths if marker_of(path) not in files]
    items = [Item(path, context.scene.shown(path), "changed", "", False, True) for path in paths if files.pop(path)]
    return _ANIMATE.format(list_files(items, _MOST_CHARACTERS - len(_ANIMATE) - _TAGS).text) if items else ""


async def change_notes(context: Context, files: dict[str, FileNews]) -> list[str]:
    memory, groups = context.memory, {}
    renamed_from = _renames(files)
    moved_away = set(renamed_from.values())
    async for path, file in paced(files.items(), 1000):
        if file.source is Source.COMMAND and not file.after.exists and path in memory.seen:
            memory.about_to_see[path] = Seen("")
        if path not in moved_away and _is_news(context, path, file, renamed_from.get(path, path)):
            groups.setdefault(file.source, []).append(_item(context, path, file, renamed_from.get(path)))
    _drop_restless(context, groups)

    sentences = {source: _sentence(context, source) for source in sorted(groups, key=lambda one: len(groups[one]))}
    room = _MOST_CHARACTERS - sum(len(sentence) + _TAGS for sentence in sentences.values())
    notes, counted = {}, list(memory.counted)
    for number, (source, sentence) in enumerate(sentences.items()):
        items = groups[source]
        if len(items) <= MOST_NAMED:
            items = [await _with_lines(context, item, files[item.path]) for item in items]
        listing = list_files(items, room // (len(sentences) - number))
        room -= len(listing.text)
        notes[source] = sentence.format(listing.text)
        for item in listing.named:
            _remember_named(context, item.path, files[item.path])
        counted += [_checksum(item.path) for item in items[:_MOST_COUNTED] if item.path not in memory.named]
    memory.counted = tuple(counted[:_MOST_COUNTED])
    return [notes[source] for source in sorted(notes, reverse=True)]


def _sentence(context: Context, source: Source) -> str:
    if source is Source.OUTSIDE and context.turn.resumed:
        return _RESUMED
    return (
        _AFTER_OWN_TOOL
        if source is Source.COMMAND and context.turn.tools and not context.commands
        else _SENTENCES[source]
    )


def _renames(files: dict[str, FileNews]) -> dict[str, str]:
    """By new path. A rename is a deletion and an addition of the same content, from the same source."""
    gone = {
        (file.before.content, file.source): path
        for path, file in files.items()
        if file.before.exists and file.before.size and not file.after.exists and not is_editors_file(path)
    }
    added = (item for item in files.items() if gone and not item[1].before.exists and not is_editors_file(item[0]))
    return {path: old for path, file in added if (old := gone.pop((file.after.content, file.source), None))}


def _is_news(context: Context, path: str, file: FileNews, old_path: str) -> bool:
    memory = context.memory
    seen, named = memory.seen.get(path), memory.named.get(path)
    if not file.is_changed or file.source is Source.OWN:
        return False
    if file.source is Source.PUT_BACK:
        return True
    if not context.scene.is_on("outside_changes") or (
        seen and seen.content == file.after.content and seen.extent != "part"
    ):
        return False
    if file.source is Source.COMMAND and old_path not in memory.seen:
        return False
    if named and not _is_more_than(named, file):
        return False
    return not (context.scene.home.configuration.is_quiet(path) or (is_editors_file(path) and not seen))


def _is_more_than(named: Named, file: FileNews) -> bool:
    """Whether a file that the model has not looked at since it was named is worth naming again."""
    if file.source not in named.sources and file.source is not Source.COMMAND:
        return True
    return named.exists != file.after.exists and named.times < _MOST_TIMES_NAMED


def _remember_named(context: Context, path: str, file: FileNews) -> None:
    named = context.memory.named
    if file.source is Source.PUT_BACK:
        named.pop(path, None)
        return
    earlier = named.pop(path, None)
    sources = tuple({int(file.source), *(earlier.sources if earlier else ())})
    named[path] = Named(file.after.exists, sources, earlier.times + 1 if earlier else 1)
    if len(named) > _MOST_COUNTED:
        del named[next(iter(named))]


def _checksum(path: str) -> int:
    return crc32(os.fsencode(path))


def _drop_restless(context: Context, groups: dict[Source, list[Item]]) -> None:
    """A crowd of files that the last note counted, and that have all changed again, is not counted again."""
    counted, still_changing = set(context.memory.counted), []
    for source in groups.keys() - {Source.PUT_BACK} if counted else ():
        again = {item.path for item in groups[source] if item.event == "changed" and _checksum(item.path) in counted}
        if len(again) > MOST_NAMED:
            still_changing += map(_checksum, again)
            groups[source] = [item for item in groups[source] if item.path not in again]
            if not groups[source]:
                del groups[source]
    context.memory.counted = tuple(sorted(still_changing))


def _item(context: Context, path: str, file: FileNews, renamed_from: str | None) -> Item:
    scene = context.scene
    if renamed_from:
        event, detail = "renamed", f"renamed from {scene.name(renamed_from)[-100:]}"
    elif file.before.exists and file.after.exists:
        event, detail = "changed", ""
    else:
        event = detail = "added" if file.after.exists else "deleted"
    was_read = (renamed_from or path) in context.memory.seen
    return Item(path, scene.shown(path), event, detail, was_read, is_within(path, scene.cwd))


async def _with_lines(context: Context, item: Item, file: FileNews) -> Item:
    """Which lines differ from what the model saw, by their present numbers."""
    seen = context.memory.seen.get(item.path)
    if item.event != "changed" or not seen or not seen.is_known or seen.extent == "warned":
        return item
    tree = context.scene.tree_of(item.path)
    before = await context.contents.find(tree, seen.content, file.after.base)
    after = read_from_disk(item.path, LARGEST_COMPARED).data
    if before is None or after is None:
        return item
    return item._replace(detail=_ranges(hunks(before, after)))


def _ranges(found: list[Hunk]) -> str:
    if len(found) > _MOST_RANGES:
        last = found[-1].new_start + max(found[-1].new_lines - 1, 0)
        return f"{len(found)} places in lines {max(found[0].new_start, 1)}-{last}"
    spans = [_span(hunk) for hunk in found if hunk.new_lines]
    noun = "line" if len(spans) == 1 and "-" not in spans[0] else "lines"
    parts = [f"{noun} {', '.join(spans)}"] if spans else []
    for hunk in found:
        if not hunk.new_lines:
            parts.append(f"{hunk.old_lines} cut after line {hunk.new_start}" if hunk.new_start else "its start was cut")
    return "; ".join(parts)


def _span(hunk: Hunk) -> str:
    return f"{hunk.new_start}" + (f"-{hunk.new_start + hunk.new_lines - 1}" if hunk.new_lines > 1 else "")
