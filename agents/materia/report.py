"""The text of `grid`, `list`, `show` and a cast's summary."""

from ...state.base.errors import LookoutError
from ...state.base.text import safe_line
from .cast.artifacts import Artifacts, all_casts
from .cast.budget import Ledger, limits, spending
from .cast.records import CastState, Status
from .loadout.graph import duty_of, most_attempts, reachable, tools_of
from .loadout.loading import Resolved
from .loadout.schema import CommandNode, Loadout, Node
from .presence import running_cast


def _columns(rows: list[list[str]]) -> list[str]:
    rows = [list(map(safe_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _work(loadout: Loadout, name: str, node: Node) -> list[str]:
    if isinstance(node, CommandNode):
        return ["command", f"{node.command} (timeout {node.timeout_seconds:g} s)"]
    role = loadout.roles[node.role]
    model = "/".join(filter(None, [role.provider, role.model]))
    traits = filter(None, [tools_of(loadout, name, node), model, role.thinking and f"thinking {role.thinking}"])
    return [duty_of(name, node) or "", f"{node.role} ({', '.join(traits)})"]


def _routes(loadout: Loadout, name: str, node: Node) -> str:
    routes = f"-> {node.after(True)}"
    if node.edges:
        routes = f"passed {routes}, failed -> {node.after(False) or 'stop'}"
    limit = most_attempts(loadout, name)
    return f"{routes}  [attempts: {limit}]" if limit and duty_of(name, node) != "plan" else routes


def grid(loadout: Loadout, source: str, artifact_folder: str) -> str:
    budget = loadout.budget
    at_limit = "stops" if budget.stop_at_limit else "asks"
    nodes = reachable(loadout).items()
    return "\n".join(
        [
            f"Loadout: {safe_line(source)}",
            f"Artifacts: {safe_line(artifact_folder)}",
            f"Budget: {limits(budget)}; warns at {budget.warn_at_percent:g}%, {at_limit} at the limit",
            f"Checkpoint: {'automatic' if loadout.auto_commit else 'asks first'}",
            "Grid:",
            *_columns([[name, *_work(loadout, name, node), _routes(loadout, name, node)] for name, node in nodes]),
        ]
    )


def _status(artifacts: Artifacts, state: CastState, root: str) -> Status:
    return "interrupted" if state.status == "running" and running_cast(root) != artifacts.id else state.status


def _tasks_done(state: CastState) -> str:
    tasks = [task for task in state.tasks if task.status != "replanned"]
    return f"{sum(task.status == 'done' for task in tasks)}/{len(tasks)} tasks done" if tasks else "no plan"


def _row(artifacts: Artifacts, root: str) -> list[str]:
    try:
        total = Ledger(artifacts).total
        if not artifacts.has_state:
            return [artifacts.id, "not resumable", "", spending(total), ""]
        state = artifacts.load()
    except LookoutError:
        return [artifacts.id, "unreadable", "", "", ""]
    request = " ".join(state.request.split())
    request = request if len(request) <= 50 else f"{request[:47]}..."
    return [artifacts.id, _status(artifacts, state, root), _tasks_done(state), spending(total), request]


def cast_list(resolved: Resolved) -> str:
    rows = [_row(artifacts, resolved.site.root) for artifacts in all_casts(resolved.artifact_dir)]
    return "\n".join(line[2:] for line in _columns(rows)) or f"No casts in {safe_line(resolved.artifact_dir)}."


def summary(artifacts: Artifacts, root: str, command: str, in_detail: bool = False) -> str:
    """`command` is how this user calls materia."""
    ledger = Ledger(artifacts)
    if not artifacts.has_state:
        return f"Cast {artifacts.id} not resumable: {spending(ledger.total)}\nArtifacts: {safe_line(artifacts.folder)}"
    state = artifacts.load()
    status = _status(artifacts, state, root)
    lines = [f"Cast {artifacts.id} {status}: {_tasks_done(state)}, {spending(ledger.total)}"]
    if in_detail:
        lines.append(f"Request: {state.request}")
        tasks = [[task.id, task.status, f"attempt {task.attempt}", task.title] for task in state.tasks]
        roles = [[role, spending(usage)] for role, usage in ledger.by_role.items()]
        for title, rows in (("Tasks:", tasks), ("Roles:", roles)):
            lines += [title, *_columns(rows)] if rows else []
    lines += filter(None, [state.problem, *state.remarks])
    lines += [f"Loadout: {safe_line(state.source)}", f"Artifacts: {safe_line(artifacts.folder)}"]
    if not state.is_over and status != "running":
        raised = " --max-cost USD (or --max-tokens N)" if status == "over budget" else ""
        lines.append(f"Continue at {safe_line(state.node)} with: {command} resume {artifacts.id}{raised}")
    return "\n".join(lines)
