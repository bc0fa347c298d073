"""What each node of a pipeline does, and whether the pipeline is sure to end."""

import graphlib
import re
from collections.abc import Collection

from ....state.base.text import capped_list
from .schema import END, AgentNode, CommandNode, Duty, Loadout, Node, Tools

_BUNDLED_DUTIES: dict[str, Duty] = {
    "planner": "plan",
    "builder": "build",
    "evaluator": "evaluate",
    "maintainer": "checkpoint",
    "gitMaintainer": "checkpoint",
    "jjMaintainer": "checkpoint",
}


class BadKey(Exception):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key}: {cause}")


def duty_of(name: str, node: Node) -> Duty | None:
    """None for a command."""
    if isinstance(node, CommandNode):
        return None
    if duty := node.duty or _BUNDLED_DUTIES.get(node.role) or _BUNDLED_DUTIES.get(name):
        return duty
    if node.edges:
        return "evaluate"
    names = f"{name} {node.role}".lower()
    if re.search(r"maintain|commit|checkpoint", names):
        return "checkpoint"
    return "plan" if re.search(r"\bplan\b|plann", names) else "build"


def assign_duties_by_place(loadout: Loadout) -> None:
    """A pipeline of the bundled shape, which is the only one that pi-materia ran, keeps its duties under any names."""
    chain = [(name, node) for name, node in reachable(loadout).items() if isinstance(node, AgentNode)]
    duties = [duty_of(*item) for item in chain]
    if len(chain) != len(reachable(loadout)) or len(chain) > 4 or duties[1:3] != ["build", "evaluate"]:
        return
    (_, first), _, (_, evaluator), *last = chain
    if _is_open(*chain[0]) and loadout.roles[first.role].tools != "coding":
        first.duty = "plan"
    for name, node in last:
        if duty_of(*chain[0]) == "plan" and _is_open(name, node) and evaluator.after(True) == name:
            node.duty = "checkpoint"


def _is_open(name: str, node: AgentNode) -> bool:
    """Whether nothing in the loadout says what a node is for."""
    return not (node.duty or node.edges or node.role in _BUNDLED_DUTIES or name in _BUNDLED_DUTIES)


def tools_of(loadout: Loadout, name: str, node: AgentNode) -> Tools:
    tools = loadout.roles[node.role].tools or "none"
    return "readOnly" if tools == "coding" and duty_of(name, node) == "checkpoint" else tools


def most_attempts(loadout: Loadout, name: str) -> int | None:
    """How often a node may run for one task."""
    node = loadout.pipeline.nodes[name]
    return node.max_attempts or (loadout.max_builder_attempts if duty_of(name, node) in ("plan", "build") else None)


def _targets(node: Node) -> list[str]:
    return [target for target in (node.after(True), node.after(False)) if target and target != END]


def reachable(loadout: Loadout, start: str | None = None, not_past: Collection[str] = ()) -> dict[str, Node]:
    """The nodes that a cast can come to, from the entry or from `start`, nearest first."""
    nodes = loadout.pipeline.nodes
    queue = [] if start == END else [start or loadout.pipeline.entry]
    found: dict[str, Node] = {}
    for name in queue:
        if name not in found:
            found[name] = nodes[name]
            queue += [] if name in not_past else _targets(nodes[name])
    return found


def passing_way(loadout: Loadout, start: str) -> dict[str, Node]:
    """The nodes from `start` on, as long as every check passes."""
    way: dict[str, Node] = {}
    while start != END:
        way[start] = loadout.pipeline.nodes[start]
        start = way[start].after(True) or END
    return way


def commands_of(loadout: Loadout) -> list[str]:
    return [node.command for node in reachable(loadout).values() if isinstance(node, CommandNode)]


def check_graph(loadout: Loadout) -> None:
    nodes = loadout.pipeline.nodes
    if END in nodes:
        raise BadKey(f"pipeline.nodes.{END}", "this name stands for the end of the pipeline. Rename the node.")
    _check_name("pipeline.entry", "node", loadout.pipeline.entry, nodes)
    targets = dict.fromkeys([*nodes, END])
    for name, node in nodes.items():
        _check_node(loadout, name, node, targets)
    used = reachable(loadout)
    _refuse_cycle(
        {name: [node.after(True) or END] for name, node in used.items()},
        "it goes round even when all is well. Let one of its nodes lead on, or to end.",
    )
    _refuse_cycle(
        {name: _targets(node) for name, node in used.items() if most_attempts(loadout, name) is None},
        "it has no builder for maxBuilderAttempts to count. Give one of its nodes maxAttempts.",
    )


def _check_node(loadout: Loadout, name: str, node: Node, targets: Collection[str]) -> None:
    key = f"pipeline.nodes.{name}"
    if isinstance(node, AgentNode):
        _check_name(f"{key}.role", "role", node.role, loadout.roles)
    _check_name(f"{key}.next", "node", node.next, targets)
    if not node.edges:
        return
    _check_name(f"{key}.edges.passed", "node", node.edges.passed, targets)
    _check_name(f"{key}.edges.failed", "node", node.edges.failed, targets)
    if (duty := duty_of(name, node)) not in (None, "evaluate"):
        raise BadKey(f"{key}.edges", f'a node that has to {duty} gives no verdict. Use next, or "duty": "evaluate".')
    if node.next and node.edges.passed and node.next != node.edges.passed:
        raise BadKey(f"{key}.next", "it contradicts edges.passed. Remove one of them.")


def _check_name(key: str, kind: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        raise BadKey(key, f'unknown {kind} "{name}". Choose from {capped_list(list(known))}.')


def _refuse_cycle(successors: dict[str, list[str]], cause: str) -> None:
    try:
        graphlib.TopologicalSorter(successors).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        raise BadKey(f"pipeline.nodes.{cycle[0]}", f"the cycle {' -> '.join(cycle)} has no bound: {cause}") from None
