"""Carries out a plan. What is replaced is kept and the step is written before any file changes."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

from ..base.errors import LookoutError
from ..base.interrupts import uninterrupted
from ..base.paths import typed_command
from ..store.baselines import read_mark
from ..store.contents import is_kept, keep_content
from ..store.presences import Claim, Presence, read_presences, remove_presence, write_presence
from ..store.records import LARGEST_KEPT, Call, FileChange, Step, Version, content_id
from ..store.steps import add_step, make_room_for
from . import marks
from .access import Timeline
from .plan import Plan, Replacement
from .versions import File
from .working_tree import delete_file, read_in_tree, remove_temporary, write_file

# The lock lets in one at a time, so one name will do, and what a killed command left is overwritten.
_AGENT = "putting back"


def _scratch(timeline: Timeline) -> str:
    return os.path.dirname(timeline.store.file)


@contextlib.contextmanager
def taking_turn(timeline: Timeline) -> Iterator[None]:
    """One command plans and writes at a time. It first tidies up after one that was killed."""
    descriptor = os.open(_scratch(timeline), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        remove_temporary(_scratch(timeline))
        marks.settle(timeline.store)
        yield
    finally:
        os.close(descriptor)


def _version(file: File) -> Version:
    return Version() if file.data is None else Version(content_id(file.data), file.mode, len(file.data))


def _running_command(timeline: Timeline) -> Call | None:
    """The model's command that this process is part of, if it is."""
    presences = [presence for presence in read_presences(timeline.store).values() if presence.is_alive]
    claims = [claim for presence in presences for claim in presence.claims if not claim.ended]
    own = [claim for claim in claims if claim.call.session == timeline.session and claim.call.tool == "command"]
    return max(own, key=lambda claim: claim.started).call if own else None


def _keep(timeline: Timeline, replacements: list[Replacement]) -> None:
    """What is written is kept too, where it may be: taking this step back merges against it."""
    store = timeline.store
    for item in replacements:
        data = item.target.data
        if data is not None and len(data) <= LARGEST_KEPT and timeline.policy.keeps(item.root, item.path):
            keep_content(store, content_id(data), data, item.path)
    replaced = [item for item in replacements if item.current.data is not None and not item.version.committed]
    for item in replaced:
        keep_content(store, item.version.content, item.current.data or b"", item.path)
    make_room_for(store, 3 * len(replacements))
    store.begin()
    if not all(is_kept(store, item.version.content) for item in replaced):
        cause = "The store has no room to keep the files that would be replaced, so nothing was changed."
        raise LookoutError(cause, "Name fewer files, or raise timeline.max_megabytes.", "store full")


def _announce(timeline: Timeline, plan: Plan) -> list[int]:
    """Writes a step for each tree, and a claim, by which the recorder knows not to write another."""
    store, call, numbers = timeline.store, _running_command(timeline), []
    for root in sorted({item.root for item in plan.replacements}):
        items = [item for item in plan.replacements if item.root == root]
        mark = read_mark(store, root)
        head = mark.head if mark else None
        step = Step(root, 0, plan.kind, "own" if call else "outside", [call] if call else [], head, head)
        add_step(store, step, [FileChange(item.path, item.version, _version(item.target)) for item in items])
        numbers.append(step.id)
        for item in items:
            marks.mark_unfinished(store, step.id, item.path, numbers[0], item.reverses)
    files = {item.path: _version(item.target).content for item in plan.replacements}
    call = Call(f"{plan.kind}-{numbers[0]}", call.session if call else "", "", "", "write", "")
    claim = Claim(call, started=time.time() * 1000, files=files, is_recorded=True)
    write_presence(store, Presence(_AGENT, os.getpid(), claims=(claim,)))
    return numbers


def _put(timeline: Timeline, item: Replacement, file: File) -> None:
    if file.data is None:
        delete_file(item.root, item.path, timeline.cwd)
    else:
        write_file(item.root, item.path, file, _scratch(timeline))


def _write_all(timeline: Timeline, replacements: list[Replacement]) -> None:
    """All or none. Deletions come first, since they may make way for a folder or a file."""
    done: list[Replacement] = []
    for item in sorted(replacements, key=lambda item: item.target.data is not None):
        try:
            if read_in_tree(item.root, item.path, 0).version.signature != item.version.signature:
                raise OSError(0, "it has just changed")
            _put(timeline, item, item.target)
        except OSError as error:
            cause = f"{timeline.shown(item.path)} could not be put back: {error.strerror}."
            raise LookoutError(cause, _roll_back(timeline, done), "not written") from error
        done.append(item)


def _roll_back(timeline: Timeline, done: list[Replacement]) -> str:
    """Returns how that went."""
    try:
        for item in reversed(done):
            _put(timeline, item, item.current)
    except OSError:
        listing = f"`{typed_command()} timeline` lists them"
        return f"Some other files were put back already. {listing}, and what they replaced is kept."
    return "Every file is as it was. Mend that and try again."


def _mark_the_rest(timeline: Timeline, plan: Plan, batch: int) -> None:
    store = timeline.store
    if plan.kind == "undo":
        for item in plan.settled:
            marks.mark_undone(store, item.path, item.reverses, 0, batch)
        for item in plan.left_alone + plan.impossible:
            marks.mark_passed(store, item.path, item.reverses, plan.prompts)
    else:
        for item in plan.settled + plan.impossible:
            marks.mark_redone(store, item.path, item.reverses)


def carry_out(timeline: Timeline, plan: Plan) -> list[int]:
    """Returns the new steps. For the holder of the turn, with a plan that is not blocked."""
    store, numbers = timeline.store, []
    with uninterrupted():
        if plan.replacements:
            with store.writing():
                _keep(timeline, plan.replacements)
                numbers = _announce(timeline, plan)
            try:
                _write_all(timeline, plan.replacements)
            except BaseException:
                marks.settle(store)
                _withdraw_claim(timeline)
                raise
            marks.settle(store, all_written=True)
        with store.writing():
            _mark_the_rest(timeline, plan, numbers[0] if numbers else 0)
    if numbers:
        try:
            timeline.look_again()
            timeline.bring_up_to_date({item.root for item in plan.replacements})
        finally:
            _withdraw_claim(timeline)
    return numbers


def _withdraw_claim(timeline: Timeline) -> None:
    with timeline.store.writing():
        remove_presence(timeline.store, _AGENT)
