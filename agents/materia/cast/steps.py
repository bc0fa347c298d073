"""What one visit to a node does."""

from typing import NamedTuple

from ....state.base.text import capped_list, counted
from ..loadout.graph import duty_of
from ..loadout.schema import AgentNode, CommandNode, Node
from . import briefs
from .answers import read_message, read_plan, read_verdict
from .cast import Cast, Stop
from .command import run_command
from .plans import plan_text, tasks_of
from .records import Task
from .roles import RoleRun


class Result(NamedTuple):
    """A step leaves the tasks alone and returns this, so that they change only once it has finished."""

    account: str | None = None
    is_verdict: bool = False
    rejection: str | None = None
    plan: list[Task] | None = None
    ends_cast: bool = False


def run_step(cast: Cast, node: Node) -> Result:
    if isinstance(node, CommandNode):
        return _command(cast, node)
    steps = {"plan": _plan, "build": _build, "evaluate": _evaluate, "checkpoint": _checkpoint}
    return steps[duty_of(cast.state.node, node) or "build"](cast, node)


def _plan(cast: Cast, node: AgentNode) -> Result:
    """The plan is saved before it is shown, so that a cast that stops at the question does not pay for it again."""
    state, run = cast.state, RoleRun(cast, node)
    while True:
        if not state.proposal or state.is_proposal_refused:
            brief = briefs.plan_brief(state)
            state.proposal = run.ask_for(brief, briefs.PLAN_FORM, lambda text: tasks_of(read_plan(text), state))
            state.is_proposal_refused = False
            cast.artifacts.save(state)
        change = _change_to_plan(cast)
        if change is None:
            return Result(plan=state.proposal)
        state.plan_changes.append(change)
        state.is_proposal_refused = True
        cast.artifacts.save(state)


def _change_to_plan(cast: Cast) -> str | None:
    """What the user wants different. None lets the plan go ahead."""
    wanted = cast.loadout.confirm_plan
    if not (cast.audience.has_person if wanted is None else wanted):
        return None
    cast.show_activity(cast.state.task, "waiting for your answer")
    review = cast.audience.review(plan_text(cast.state.proposal))
    if review is None:
        return None
    cast.artifacts.log("plan_review", approved=review.approved, change=review.change)
    if not (review.approved or review.change):
        raise Stop("You declined the plan.", "cancelled")
    return review.change or None


def _build(cast: Cast, node: AgentNode) -> Result:
    run = RoleRun(cast, node)
    account = run.ask(briefs.build_brief(cast.state, capped_list(sorted(cast.task_paths()), cap=50), run.can_write))
    cast.artifacts.write(cast.task_file("build", "md"), account)
    return Result(account)


def _evaluate(cast: Cast, node: AgentNode) -> Result:
    diff = cast.diff_for_model(cast.task_base, cast.task_paths(), cast.task_file("diff", "patch"))
    verdict = RoleRun(cast, node).ask_for(briefs.verdict_brief(cast.state, diff), briefs.VERDICT_FORM, read_verdict)
    cast.artifacts.write_json(cast.task_file("eval", "json"), verdict)
    lines = [verdict.feedback or "The evaluator gave no reason.", *(f"Missing: {gap}" for gap in verdict.missing or ())]
    return Result(is_verdict=True, rejection=None if verdict.passed else "\n".join(lines))


def _command(cast: Cast, node: CommandNode) -> Result:
    cast.show_activity(cast.state.task, node.command)
    # A check can run for minutes while the user works on, and what it leaves behind is not the cast's work.
    with cast.writing("own" if node.edges else "any"):
        status, report = run_command(node, cast.site.folder)
    cast.artifacts.write(cast.task_file("command", "log"), report)
    cast.artifacts.log("command", node=cast.state.node, command=node.command, status=status)
    if status == 0:
        return Result(report, is_verdict=node.edges is not None)
    return Result(is_verdict=True, rejection=report)


def _checkpoint(cast: Cast, node: AgentNode) -> Result:
    state = cast.state
    if not cast.checkpointer:
        cast.remark("No checkpoint: this folder is not in a git or jj repository.")
        return Result()
    paths, shared = _divide(cast)
    if paths and state.message is None:
        if not _may_commit(cast, paths):
            return Result(ends_cast=True)
        brief = briefs.message_brief(state, cast.diff_for_model(state.ownership.start, paths, "maintenance/diff.patch"))
        state.message = RoleRun(cast, node).ask_for(brief, briefs.MESSAGE_FORM, read_message).replace("\0", "")
        cast.artifacts.save(state)
        paths, shared = _divide(cast)  # The user had time to edit.
    if paths and state.message is not None:
        cast.show_activity(state.task, f"committing {counted(len(paths), 'file')}")
        with cast.writing("own"):  # Hooks may format the files.
            commit = cast.checkpointer.commit(paths, cast.artifacts.write("maintenance/final.md", state.message))
        state.commits.append(commit)
        cast.artifacts.log("checkpoint", commit=commit, paths=sorted(paths), left=sorted(shared))
        cast.remark(f"Checkpoint {commit[:8]}: {state.message.splitlines()[0]} ({counted(len(paths), 'file')})")
    else:
        cast.remark("No checkpoint: the cast has no uncommitted change that is its alone.")
    _remark_on_rest(cast, paths, shared)
    state.message, state.checkpointed = None, True
    return Result()


def _remark_on_rest(cast: Cast, committed: set[str], shared: set[str]) -> None:
    assert cast.checkpointer
    ownership = cast.state.ownership
    rest = cast.snapshots.changed(ownership.start, ownership.latest) - committed - shared
    reasons = {
        "Left uncommitted for you, since both you and the cast changed them": shared,
        # A hook may have changed them again, and git passes over a folder that has become a link.
        "Given to the checkpoint, but still uncommitted": committed & cast.checkpointer.uncommitted(),
        "Not in the checkpoint, since the cast is not known to have changed them": rest - ownership.ours,
        "Not in the checkpoint, since they are ignored, untrackable or already committed": rest & ownership.ours,
    }
    for reason, paths in reasons.items():
        if paths:
            cast.remark(f"{reason}: {_names(paths)}")


def _names(paths: set[str]) -> str:
    return capped_list(sorted(paths), cap=20)


def _divide(cast: Cast) -> tuple[set[str], set[str]]:
    cast.registrar.look()
    return cast.registrar.divide()


def _may_commit(cast: Cast, paths: set[str]) -> bool:
    answer = cast.loadout.auto_commit or cast.audience.confirm("Commit the cast's work?", _names(paths))
    if not answer:
        cause = "autoCommit is off and there is nobody to ask" if answer is None else "you declined"
        cast.remark(f"No checkpoint: {cause}. The cast changed {_names(paths)}")
    return bool(answer)
