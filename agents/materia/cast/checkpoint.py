"""The step that commits the cast's work."""

from ....state.base.text import capped_list, counted
from ....state.protocol import ToolUse
from ..loadout.schema import AgentNode
from . import briefs
from .answers import read_message
from .cast import Cast
from .choosing import by_default, choose_portions, names
from .portions import Division, Portion
from .reading import Activity
from .records import CheckpointChoice
from .roles import RoleRun
from .visit import Result, Visit
from .work import CastChange


def make_checkpoint(visit: Visit, node: AgentNode) -> Result:
    cast, state = visit.cast, visit.cast.state
    if not cast.checkpointer:
        cast.remark("No checkpoint: this folder is not in a git or jj repository.")
        return Result()
    # Once more after each wait, in which the user had time to edit.
    while True:
        cast.home.reporter.require_record()
        cast.home.read(Activity(visit.task.folder))
        division = Division(state.work, cast.site.root, cast.checkpointer)
        if not _is_settled(state.choice, division.portions):
            _settle(cast, division)
            if not state.choice:
                return Result(ends_cast=True)
            if state.choice.was_asked:
                continue
        chosen = [portion for portion in division.portions if state.choice and portion.path in state.choice.chosen]
        if not chosen or state.message is not None:
            break
        brief = briefs.message_brief(state, visit.for_model(division.diff(chosen), "maintenance/diff.patch"))
        state.message = RoleRun(visit, node).ask_for(brief, briefs.MESSAGE_FORM, read_message).replace("\0", "")
        cast.save()
    if chosen and state.message:
        _commit(visit, chosen, state.message)
    else:
        cast.remark("No checkpoint: no uncommitted change is known to be the cast's.")
    _remark_on_rest(cast, division, chosen)
    state.checkpointed = chosen == division.portions or bool(state.choice and state.choice.was_asked)
    state.message, state.choice = None, None
    return Result()


def _held_back(portions: list[Portion]) -> list[Portion]:
    return [portion for portion in portions if portion.holds_back_work]


def _is_settled(choice: CheckpointChoice | None, portions: list[Portion]) -> bool:
    if not choice:
        return not portions
    return all(portion.path in choice.offered for portion in portions) and all(
        portion.path in choice.held_back for portion in _held_back(portions)
    )


def _settle(cast: Cast, division: Division) -> None:
    """Sets the cast's choice, or says why there is no checkpoint."""
    portions, held_back = division.portions, _held_back(division.portions)
    chosen = by_default(portions)
    has_doubts = cast.audience.has_person and not all(portion.is_casts for portion in portions)
    must_ask = bool(held_back) or has_doubts or (bool(chosen) and not cast.loadout.auto_commit)
    if must_ask:
        cast.show_activity(cast.state.whole, "waiting for your answer")
        chosen = choose_portions(division, cast.audience)
    if must_ask and not chosen:
        cast.state.choice = None
        _remark_on_refusal(cast, portions, is_declined=chosen is not None)
    else:
        offered = {portion.path for portion in portions}
        cast.state.choice = CheckpointChoice(
            chosen or set(), offered, {portion.path for portion in held_back}, must_ask
        )


def _remark_on_refusal(cast: Cast, portions: list[Portion], is_declined: bool) -> None:
    held_back = _held_back(portions)
    if is_declined:
        cause = "you declined"
    else:
        cause = f"{'it needs a decision' if held_back else 'autoCommit is off'} and there is nobody to ask"
    changed = names([portion for portion in portions if portion.is_casts])
    cast.remark(f"No checkpoint: {cause}." + (f" The cast changed {changed}" if changed else ""))
    if overlaps := [portion for portion in held_back if portion.extent == "overlap"]:
        cast.remark(f"The cast's changes cannot be told apart from yours in: {names(overlaps)}")
    if nested := [portion for portion in held_back if portion.extent == "nested"]:
        cast.remark(f"In a submodule or nested repository, which a checkpoint does not reach: {names(nested)}")
    if held_back and not is_declined:
        cast.remark("Run the command below in a terminal to choose what goes in, or commit by hand.")


def _had_other_version_staged(changes: list[CastChange]) -> bool:
    return any(change.before.staged not in ("", changes[-1].after.content) for change in changes)


def _commit(visit: Visit, chosen: list[Portion], message: str) -> None:
    cast, state = visit.cast, visit.cast.state
    assert cast.checkpointer
    cast.show_activity(visit.task, f"committing {counted(len(chosen), 'file')}")
    parts = {portion.path: portion.part for portion in chosen if portion.extent == "lines"}
    whole = {portion.path for portion in chosen} - parts.keys()
    staged = {path for path in whole if _had_other_version_staged(state.work.files.get(path, []))}
    with cast.home.reporting(ToolUse("other", command="the checkpoint's hooks"), Activity(visit.task.folder)):
        commit = cast.checkpointer.commit(whole, parts, cast.artifacts.write("maintenance/final.md", message), staged)
        state.commits.append(commit)
    for portion in chosen:
        for change in state.work.files[portion.path]:
            change.is_committed = True
    cast.artifacts.log("checkpoint", commit=commit, paths=sorted(portion.path for portion in chosen))
    cast.remark(f"Checkpoint {commit[:8]}: {message.splitlines()[0]} ({counted(len(chosen), 'file')})")
    if staged and (replaced := sorted(staged - cast.checkpointer.uncommitted())):
        cast.remark(f"Your staged version is now only in the timeline, for: {capped_list(replaced, cap=20)}")


def _remark_on_rest(cast: Cast, division: Division, chosen: list[Portion]) -> None:
    assert cast.checkpointer
    work, uncommitted = cast.state.work, cast.checkpointer.uncommitted()
    left = [portion for portion in division.portions if portion not in chosen]
    reasons = {
        "Only the cast's lines were committed, and yours stay uncommitted, in": [
            portion.path for portion in chosen if portion.extent == "lines"
        ],
        "Left uncommitted, as you chose": [portion.path for portion in left if portion.is_casts],
        "Left uncommitted, since they changed only during a command and may be yours": [
            portion.path for portion in left if not portion.is_casts
        ],
        "Left uncommitted, since they or their originals were ignored when the cast began": [
            path for path in work.changed_paths() if work.is_private(path) and path in uncommitted
        ],
        # A hook may have changed them again.
        "Given to the checkpoint, but still uncommitted": [
            portion.path for portion in chosen if portion.extent != "lines" and portion.path in uncommitted
        ],
        "Not in the checkpoint, since the cast is not known to have changed them": sorted(
            (work.others & uncommitted) - work.files.keys()
        ),
    }
    for reason, paths in reasons.items():
        if paths:
            cast.remark(f"{reason}: {capped_list(paths, cap=20)}")
