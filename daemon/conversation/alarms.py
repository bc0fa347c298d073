"""Tells the model and the user of a loss, with the command that undoes it. Nothing is put back unasked."""

import contextlib

from ...state.protocol import Alert
from ...state.store.contents import is_kept
from ...state.store.records import FileChange, Step
from ...state.store.steps import add_step, make_room_for
from .context import Context
from .crowd_losses import crowd_losses
from .git_losses import UNKNOWN_FILES, GitLossFinder
from .heirs import Heirs
from .listing import Item, list_files
from .losses import Loss, LossFinder
from .news import TreeNews
from .strays import disturbed_strays, lost_strays

_ROOM = 400
_MOST_LOSSES_TOLD = 5


def _names(context: Context, changes: list[FileChange]) -> str:
    if changes[0].path == UNKNOWN_FILES:
        return "git can no longer say which files"
    items = [Item(change.path, context.scene.shown(change.path), "files", "", False, True) for change in changes]
    return list_files(items, _ROOM).text


async def loss_notes(context: Context, all_news: list[TreeNews]) -> list[str]:
    with contextlib.closing(Heirs(context, all_news)) as heirs:
        notes = [_raise(context, loss) for loss in await _find_losses(context, all_news, heirs)]
    if len(notes) > _MOST_LOSSES_TOLD:
        notes[_MOST_LOSSES_TOLD:] = [f"There were more losses. `{context.program} timeline` lists them."]
    return notes


async def _find_losses(context: Context, all_news: list[TreeNews], heirs: Heirs) -> list[Loss]:
    losses = []
    disturbed = disturbed_strays(context) if context.memory.strays else {}
    for news in all_news:
        has_run = context.commands or news.known.was_blind
        has_acted = news.replaced or (has_run and (news.known.staged or news.moves.before.stashes))
        if has_acted and context.recorder.policy.is_on(news.root):
            found = await LossFinder(context, news, heirs).find(), *await GitLossFinder(context, news, heirs).find()
            losses += [loss for loss in found if loss.changes]
    context.lost_paths.update(change.path for loss in losses for change in loss.changes)
    if (disturbed or context.memory.strays) and context.turn.tools:
        lost = await lost_strays(context, disturbed, heirs)
        losses += [Loss(root, changes, by_command=bool(context.commands)) for root, changes in lost.items()]
    if context.memory.probes and context.turn.tools:
        losses += await crowd_losses(context, heirs.in_git)
    return losses


def _opening(context: Context, loss: Loss) -> tuple[str, str]:
    """For the model, and for the user."""
    when, names = "command" if loss.by_command else "write", _names(context, loss.changes)
    place = f" from {loss.place}" if loss.place else ""
    if loss.is_blind:
        opening = f"Uncommitted work may have been discarded{place} by"
        ending = f"tools while git gave no answer: {names}"
        return f"{opening} your {ending}", f"{opening} the agent's {ending}"
    whose = "may not be yours" if all(change.before.doubtful for change in loss.changes) else "was not yours"
    return (
        f"Uncommitted work that {whose} was discarded{place} during your last {when}: {names}",
        f"Uncommitted work was discarded{place} during the agent's {when}: {names}",
    )


def _raise(context: Context, loss: Loss) -> str:
    store = context.store
    kept = [change for change in loss.changes if is_kept(store, change.before.content)]
    not_kept = [change for change in loss.changes if not is_kept(store, change.before.content)]
    command = ""
    if kept:
        calls = [context.call_of(tool) for tool in context.turn.tools if tool.kind != "read"]
        make_room_for(store, len(kept))
        step = add_step(store, Step(loss.root, 0, "loss", "concurrent" if loss.by_command else "own", calls), kept)
        # The command must work as soon as anyone can read it.
        store.commit()
        context.recorder.ledger(loss.root).latest = step.time
        context.memory.rescued_files += len(kept)
        command = f"{context.program} restore --before {step.id}"

    for_model, for_user = ([opening] for opening in _opening(context, loss))
    if kept:
        for_model.append(f"Unless the user wanted that, put it back with: {command}")
        for_user.append(f"To put it back: {command}")
    if not_kept:
        which = f"These were not kept, and cannot be restored: {_names(context, not_kept)}"
        for lines in (for_model, for_user):
            lines.append(which if kept else "It was not kept, and cannot be restored.")
    context.alerts.append(Alert("\n".join(for_user), "warning"))
    return "\n".join(for_model)
