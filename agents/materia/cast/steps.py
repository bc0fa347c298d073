"""What one visit to a node does."""

from ....state.base.text import capped_list
from ..loadout.schema import AgentNode, CommandNode
from . import briefs
from .answers import read_plan, read_verdict
from .checkpoint import make_checkpoint
from .command import run_command
from .plans import plan_text, tasks_of
from .roles import RoleRun
from .stop import Stop
from .visit import Result, Visit


def run_step(visit: Visit) -> Result:
    node = visit.cast.loadout.pipeline.nodes[visit.task.node]
    if isinstance(node, CommandNode):
        return _command(visit, node)
    steps = {"plan": _plan, "build": _build, "evaluate": _evaluate, "checkpoint": make_checkpoint}
    return steps[visit.cast.duty(visit.task.node) or "build"](visit, node)


def _plan(visit: Visit, node: AgentNode) -> Result:
    """The plan is saved before it is shown, so that a cast that stops at the question does not pay for it again."""
    cast, state, run = visit.cast, visit.cast.state, RoleRun(visit, node)
    while True:
        if not state.proposal or state.is_proposal_refused:
            brief = briefs.plan_brief(state, visit.task, cast.width > 1)
            state.proposal = run.ask_for(brief, briefs.PLAN_FORM, lambda text: tasks_of(read_plan(text), state))
            state.is_proposal_refused = False
            cast.save()
        change = _change_to_plan(visit)
        if change is None:
            return Result(plan=state.proposal)
        state.plan_changes.append(change)
        state.is_proposal_refused = True
        cast.save()


def _change_to_plan(visit: Visit) -> str | None:
    """What the user wants different. None lets the plan go ahead."""
    cast = visit.cast
    wanted = cast.loadout.confirm_plan
    if not (cast.audience.has_person if wanted is None else wanted):
        return None
    cast.show_activity(visit.task, "waiting for your answer")
    review = cast.audience.review(plan_text(cast.state.proposal))
    if review is None:
        return None
    cast.artifacts.log("plan_review", approved=review.approved, change=review.change)
    if not (review.approved or review.change):
        raise Stop("You declined the plan.", "cancelled")
    return review.change or None


def _build(visit: Visit, node: AgentNode) -> Result:
    cast, task, place, _ = visit
    run = RoleRun(visit, node)
    changed = capped_list(place.changed_paths(task), cap=50)
    account = run.ask(briefs.build_brief(cast.state, task, changed, run.can_write))
    cast.artifacts.write(visit.task_file("build", "md"), account)
    return Result(account)


def _evaluate(visit: Visit, node: AgentNode) -> Result:
    cast, task, place, _ = visit
    brief = briefs.verdict_brief(cast.state, task, visit.for_model(place.diff(task), visit.task_file("diff", "patch")))
    verdict = RoleRun(visit, node).ask_for(brief, briefs.VERDICT_FORM, read_verdict)
    cast.artifacts.write_json(visit.task_file("eval", "json"), verdict)
    lines = [verdict.feedback or "The evaluator gave no reason.", *(f"Missing: {gap}" for gap in verdict.missing or ())]
    return Result(is_verdict=True, rejection=None if verdict.passed else "\n".join(lines))


def _command(visit: Visit, node: CommandNode) -> Result:
    cast, task, place, _ = visit
    with place.running(node, task):
        cast.show_activity(task, node.command)
        status, report = run_command(node, place.site.folder, cast.crew.cancelled)
    cast.artifacts.write(visit.task_file("command", "log"), report)
    cast.artifacts.log("command", node=task.node, task=task.folder, command=node.command, status=status)
    if status == 0:
        return Result(report, is_verdict=node.edges is not None)
    return Result(is_verdict=True, rejection=report)
