"""What the model is told of the others who work in its trees: other agents, and whose uncommitted work is whose."""

from functools import partial

from msgspec.structs import replace

from ...state.git import spool
from ...state.protocol import Alert, Turn
from ...state.store.memory import Swept
from ...state.store.presences import MINUTE_NS, Presence
from ...state.store.records import Version
from ...state.store.steps import history_of
from ..record.editors_files import is_editors_file
from ..record.git_objects import diff_or_nothing
from ..trees.git.repository import Repository
from .context import Context
from .listing import Item, list_files
from .news import Source, TreeNews
from .survival import Work, is_mostly_kept, keeps_a_line

_ROOM = 250
_MOST_FILES_SEARCHED = 1000
_MOST_SWEPT_FOLLOWED = 100
# An agent that has been idle for longer is open, and not at work.
_IDLE_MINUTES = 30


def _is_earlier_self(presence: Presence, turn: Turn) -> bool:
    """A jump in the session makes a new agent of the same process."""
    return presence.agent == turn.agent or (presence.pid == turn.pid and presence.sessions[:1] == (turn.session,))


def other_agents(context: Context) -> list[Presence]:
    turn, roots = context.turn, set(context.scene.roots)
    if turn.maintainer or turn.on_behalf_of:
        return []
    return [
        presence
        for presence in context.recorder.presences.values()
        if not _is_earlier_self(presence, turn)
        and not roots.isdisjoint(presence.roots)
        and (presence.claims or context.now // MINUTE_NS - presence.active_at <= _IDLE_MINUTES)
        and presence.is_alive
    ]


def company_note(context: Context, others: list[Presence]) -> str | None:
    shared = sorted({root for presence in others for root in presence.roots if root in context.scene.roots})
    if not shared:
        return None
    is_here = context.scene.home.layout.repository in shared or context.scene.cwd in shared
    return f"Another Pi is working in {'this tree' if is_here else context.scene.name(shared[0])} too."


def _names(context: Context, paths: list[str]) -> str:
    return list_files([Item(path, context.scene.shown(path), "files", "", False, True) for path in paths], _ROOM).text


def _is_surely_others(context: Context, path: str, version: Version) -> bool:
    if version.doubtful or not version.holds_work_of_others(context.memory.sessions):
        return False
    return not (is_editors_file(path) or context.scene.home.configuration.is_quiet(path))


def mixed_work_note(context: Context, all_news: list[TreeNews]) -> str:
    """Once for each repository, when its own uncommitted work and others' first stand side by side."""
    paths, memory = [], context.memory
    for news in all_news:
        known = memory.trees[news.root]
        if known.knows_of_others_work or not news.files or not isinstance(news.tree, Repository):
            continue
        if not known.has_own_work and all(file.last_source > Source.COMMAND for file in news.files.values()):
            continue
        files = context.recorder.ledger(news.root).files
        has_own_work = any(version.session in memory.sessions for version in files.values())
        absolute = ((f"{news.root}/{path}", version) for path, version in files.items() if has_own_work)
        others = [path for path, version in absolute if _is_surely_others(context, path, version)]
        memory.trees[news.root] = replace(known, has_own_work=has_own_work, knows_of_others_work=bool(others))
        paths += others
    return f"Uncommitted changes that are not yours are in: {_names(context, paths)}" if paths else ""


def _has_committed(context: Context, root: str) -> bool:
    events = spool.events_since(context.memory.spool, root) if context.memory.spool else []
    if authors := {event.session for event in events if event.event == "post-commit"}:
        return context.turn.session in authors
    return context.runs("git commit")


async def _work_taken(context: Context, news: TreeNews, path: str, blob: str) -> Version | None:
    """The version with others' work, if that is what became `blob`."""
    if (file := news.files.get(path)) and file.before_command:
        version = file.before_command
    else:
        history = history_of(context.store, path, 1)
        version = history[0][1].after if history else Version(committed=True)
    # It may have staged its own lines alone.
    is_partial = bool(version.inherited) and context.standing(path) is not None and version.content != blob
    is_only_untracked = version.exists and not blob
    if is_partial or is_only_untracked or not _is_surely_others(context, path, version):
        return None
    return None if await _is_wiped_in(context, news, version, blob) else version


async def _is_wiped_in(context: Context, news: TreeNews, version: Version, blob: str) -> bool:
    """The work that the conversation found in the file and then wrote over."""
    if version.inherited in ("", version.content):
        return False
    text_of = partial(context.contents.text_of, news.tree)
    found, now = await text_of(version.inherited), await text_of(blob)
    if not found or now is None or is_mostly_kept(found, now):
        return False
    return not keeps_a_line(Work(found, found, await text_of(version.base) or b""), now)


def _remember_swept(context: Context, root: str, swept: dict[str, Swept]) -> None:
    known = context.memory.trees[root]
    latest = [*known.swept.items(), *swept.items()][-_MOST_SWEPT_FOLLOWED:]
    context.memory.trees[root] = replace(known, swept=dict(latest))


async def swept_along_note(context: Context, all_news: list[TreeNews]) -> str:
    paths: dict[str, None] = {}
    for news in all_news:
        commits = [move for move in news.moves.moves or () if move.kind in ("commit", "amend")]
        commits = [move for move in commits if move.message.startswith("commit")]
        if not (commits and context.commands and _has_committed(context, news.root)):
            continue
        swept = {}
        for move in commits[-5:]:
            committed = await diff_or_nothing(news.tree, move.old, move.new)
            for name, difference in list(committed.items())[:_MOST_FILES_SEARCHED]:
                if version := await _work_taken(context, news, f"{news.root}/{name}", difference.new_blob):
                    swept[f"{news.root}/{name}"] = Swept(move.new, version)
        if swept:
            _remember_swept(context, news.root, swept)
            paths |= dict.fromkeys(swept)
    if not (taken := [path for path in paths if path not in context.lost_paths]):
        return ""
    names = _names(context, taken)
    context.alerts.append(Alert(f"The agent's commit took along changes that were not its own, in: {names}", "warning"))
    return f"Your commit took along changes that were not yours, in: {names}"
