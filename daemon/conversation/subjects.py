"""Notes that hold until another replaces them. Each is told when it differs from the last one in the model's view."""

import os

from ...state.base.text import safe_line
from ...state.store.memories import cursor_ids
from ...state.store.memory import Told
from .context import Context

GIT, ANIMATE, COMPANY = "git", "animate", "company"
_GIT_IN = "git in "
_GIT_WITHDRAWN = "The last Git note can no longer be confirmed. Do not rely on it."
_ANIMATE_WITHDRAWN = "The last list of animate files can no longer be confirmed."


def current_notes(context: Context, company: str | None) -> dict[str, str]:
    scene = context.scene
    notes = {GIT: scene.home.notes.git}
    for root, workspace in scene.followed.items():
        if workspace.notes.git and scene.is_on("git"):
            notes[_GIT_IN + root] = f"Git, in {safe_line(root)}:{workspace.notes.git.removeprefix('Git:')}"
    notes[ANIMATE] = None if context.turn.maintainer else scene.home.notes.animate
    notes[COMPANY] = company
    return {subject: text for subject, text in notes.items() if text}


def forget_unseen(context: Context) -> None:
    """After compaction or an edit of the context has taken messages away, or the adapter has withdrawn the notes."""
    told, turn = context.memory.told, context.turn
    if turn.withdrawn:
        for subject in told.keys() - {COMPANY}:
            del told[subject]
    if turn.in_view is None:
        return
    in_view = {id for cursor in turn.in_view for id in cursor_ids(cursor)[:1]}
    for subject, note in list(told.items()):
        if note.message in in_view:
            continue
        if any(id < note.message for id in in_view):
            told[subject] = Told(None, 0)
        else:
            del told[subject]


def _withdrawal(context: Context, subject: str) -> str:
    if subject == GIT:
        return _GIT_WITHDRAWN
    if subject == ANIMATE:
        return "No file is animate any more." if context.scene.home.all_confirmed else _ANIMATE_WITHDRAWN
    if subject == COMPANY:
        return "The other Pi is no longer at work."
    root = subject.removeprefix(_GIT_IN)
    if not os.path.isdir(root):
        return f"The working tree {safe_line(root)} is gone."
    return f"The last Git note for {safe_line(root)} is no longer kept up to date. Do not rely on it."


def changed_notes(context: Context, current: dict[str, str]) -> list[str]:
    told, notes = context.memory.told, []
    for subject in current | told:
        text = current.get(subject)
        if text is None:
            notes.append(_withdrawal(context, subject))
            del told[subject]
        elif subject not in told or told[subject].text != text:
            notes.append(text)
            told[subject] = Told(text, context.now)
    return notes


def withdrawals_if_silent(told: dict[str, Told]) -> list[str]:
    git_notes = sum(subject == GIT or subject.startswith(_GIT_IN) for subject in told)
    notes = [_GIT_WITHDRAWN] if git_notes == 1 else []
    if git_notes > 1:
        notes.append("The last Git notes can no longer be confirmed. Do not rely on them.")
    return [*notes, _ANIMATE_WITHDRAWN] if ANIMATE in told else notes
