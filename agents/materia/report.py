"""The text of `grid`, `list`, `show` and a cast's summary."""

from ...state.base.errors import LookoutError
from ...state.base.text import capped_list, safe_line, safe_text
from ...state.blocks import blocks
from .cast.artifacts import UNAPPLIED, Artifacts, all_casts
from .cast.budget import UsageFile, limits, spending
from .cast.losses import loss_lines
from .cast.records import CastState, Status
from .layout import labelled, shortened, table
from .loadout.graph import duty_of, most_attempts, reachable, tools_of
from .loadout.loading import Resolved
from .loadout.schema import END, CommandNode, Loadout, Node
from .presence import running_cast

_LONGEST_LABEL = 14
_MOST_TASKS_TOLD = 20
_PLAN_RULES = {None: "asks first in a terminal", True: "asks first", False: "automatic"}


def _work(loadout: Loadout, name: str, node: Node) -> str:
    if isinstance(node, CommandNode):
        return f"command: {node.command} (timeout {node.timeout_seconds:g} s)"
    role = loadout.roles[node.role]
    model = "/".join(filter(None, [role.provider, role.model]))
    traits = filter(None, [tools_of(loadout, name, node), model, role.thinking and f"thinking {role.thinking}"])
    return f"{duty_of(name, node)}: {node.role} ({', '.join(traits)})"


def _routes(loadout: Loadout, name: str, node: Node) -> str:
    routes = f"-> {node.after(True)}"
    if node.edges:
        routes = f"passed {routes}, failed -> {node.after(False) or 'stop'}"
    limit = most_attempts(loadout, name)
    return f"{routes}  [attempts: {limit}]" if limit and duty_of(name, node) != "plan" else routes


def _node_lines(loadout: Loadout) -> list[str]:
    nodes = reachable(loadout)
    width = min(_LONGEST_LABEL, max(map(len, nodes)))
    indent = " " * (width + 4)
    lines = []
    for name, node in nodes.items():
        label = f"  {safe_line(name):<{width}}  "
        if len(label) > len(indent):
            lines.append(label.rstrip())
            label = indent
        lines += [*labelled(label, _work(loadout, name, node)), *labelled(indent, _routes(loadout, name, node))]
    return lines


def _tree_lines(loadout: Loadout) -> list[str]:
    if not loadout.is_isolated:
        return []
    width = loadout.parallel or 1
    return [
        f"Trees: private, {f'up to {width} tasks at once' if width > 1 else 'one task at a time'}",
        *(labelled("  copy: ", ", ".join(loadout.copy)) if loadout.copy else []),
        *(labelled("  setup: ", loadout.setup) if loadout.setup else []),
    ]


def grid(loadout: Loadout, source: str, artifact_folder: str) -> str:
    budget = loadout.budget
    at_limit = "stops" if budget.stop_at_limit else "asks"
    return "\n".join(
        [
            f"Loadout: {safe_line(source)}",
            f"Artifacts: {safe_line(artifact_folder)}",
            f"Budget: {limits(budget)}; warns at {budget.warn_at_percent:g}%, {at_limit} at the limit",
            f"Plan: {_PLAN_RULES[loadout.confirm_plan]}",
            f"Checkpoint: {'automatic' if loadout.auto_commit else 'asks first'}",
            *_tree_lines(loadout),
            "Grid:",
            *_node_lines(loadout),
        ]
    )


def _status(artifacts: Artifacts, state: CastState, root: str) -> Status:
    return "interrupted" if state.status == "running" and running_cast(root) != artifacts.id else state.status


def _row(artifacts: Artifacts, root: str) -> list[str]:
    try:
        total = UsageFile(artifacts).total
        if not artifacts.has_state:
            return [artifacts.id, "not resumable", "", spending(total), ""]
        state = artifacts.load()
    except LookoutError:
        return [artifacts.id, "unreadable", "", "", ""]
    request = shortened(state.request, 50)
    return [artifacts.id, _status(artifacts, state, root), state.tasks_done, spending(total), request]


def cast_list(resolved: Resolved) -> str:
    rows = [_row(artifacts, resolved.site.root) for artifacts in all_casts(resolved.artifact_dir)]
    return "\n".join(table(rows)) or f"No casts in {safe_line(resolved.artifact_dir)}."


def summary(artifacts: Artifacts, root: str, command: str, in_detail: bool = False) -> str:
    """`command` is how this user calls materia."""
    ledger = UsageFile(artifacts)
    if not artifacts.has_state:
        return f"Cast {artifacts.id} not resumable: {spending(ledger.total)}\nArtifacts: {safe_line(artifacts.folder)}"
    state = artifacts.load()
    status = _status(artifacts, state, root)
    lines = [f"Cast {artifacts.id} {status}: {state.tasks_done}, {spending(ledger.total)}"]
    if in_detail:
        lines.append(f"Request: {state.request}")
        tasks = [[task.id, task.status, f"attempt {task.attempt}", task.title] for task in state.tasks]
        roles = [[role, spending(usage)] for role, usage in ledger.accounts.by_role.items()]
        for title, rows in (("Tasks:", tasks), ("Roles:", roles)):
            lines += [title, *(f"  {line}" for line in table(rows))] if rows else []
    lines += filter(None, [state.problem, *state.remarks, *loss_lines(state.work, root)])
    if state.not_carried_over:
        names = capped_list(sorted(state.not_carried_over))
        lines.append(
            f"Not taken from the private trees, being repositories, copies of secrets or ignored at the start: {names}"
        )
    if state.in_submodules:
        lines.append(f"Not applied, being in submodules: {capped_list(sorted(state.in_submodules))}")
        lines.append(f"  Unless the cast deleted them, its versions are in {safe_line(artifacts.path(UNAPPLIED))}")
    lines += [f"Loadout: {safe_line(state.source)}", f"Artifacts: {safe_line(artifacts.folder)}"]
    if status != "running":
        lines += _next_commands(state, f"{command} resume {artifacts.id}")
    return "\n".join(lines)


def _next_commands(state: CastState, resume: str) -> list[str]:
    if state.is_over:
        purpose = "Choose among the rest, in a terminal," if state.commits else "Make the checkpoint"
        return [f"{purpose} with: {resume} --commit"] if state.owes_checkpoint else []
    raised = " --max-cost USD (or --max-tokens N)" if state.status == "over budget" else ""
    lines = [] if state.node == END else [f"Continue at {safe_line(state.node)} with: {resume}{raised}"]
    if state.is_isolated and state.whole.result != state.whole.base:
        lines.append(f"Apply what has been merged, with markers at any conflict, with: {resume} --apply")
    return lines or [f"Continue with: {resume}"]


def account(artifacts: Artifacts, root: str) -> str:
    """For the model of the Pi that ran the cast, which has seen nothing of it. It holds no file's content."""
    state = artifacts.load()
    lines = [
        f"The user ran /materia, a pipeline of other agents, on: {shortened(state.request, 500)}",
        f"Cast {artifacts.id} {state.status}: {state.tasks_done}.",
        *(f"- {shortened(task.title, 100)} ({task.status})" for task in state.plan[:_MOST_TASKS_TOLD]),
    ]
    if len(state.plan) > _MOST_TASKS_TOLD:
        lines.append(f"- and {len(state.plan) - _MOST_TASKS_TOLD} more")
    if not state.is_over:
        lines.append(f"It stopped at {safe_line(state.node)}. The user can continue it with /materia resume.")
    if state.is_isolated:
        lines.append("It worked in private copies, and its result has not been applied to these files.")
    else:
        lines.append(f"It changed {capped_list(state.work.changed_paths(), cap=20) or 'no file that git sees'}.")
    commits = capped_list([commit[:8] for commit in state.commits])
    lines.append(f"It committed {commits}." if commits else "It made no checkpoint.")
    lines += loss_lines(state.work, root)
    lines.append(f"Its plan, accounts and verdicts are in {safe_line(artifacts.folder)}")
    return blocks([safe_text("\n".join(lines))])
