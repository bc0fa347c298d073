"""What a loadout may do that the bundled one may not: run things, spend more, or write elsewhere."""

import json
import math
import os
from collections.abc import Iterator
from typing import NamedTuple

from ....state.base.paths import is_within
from ..site import Site
from .graph import duty_of, most_attempts, reachable, tools_of
from .schema import AgentNode, CommandNode, Loadout


class Power(NamedTuple):
    key: str
    value: str  # As JSON.
    effect: str


def _power(key: str, value: object, effect: str) -> Power:
    return Power(key, json.dumps(value, ensure_ascii=False), effect)


def powers_of(loadout: Loadout, plain: Loadout, also_from: str | None = None) -> list[Power]:
    """Beyond those of `plain`. `also_from` is a node at which a resumed cast stands."""
    powers = list(_general(loadout, plain))
    for name, node in (reachable(loadout) | reachable(loadout, also_from)).items():
        place = f"pipeline.nodes.{name}"
        if (most_attempts(loadout, name) or 0) > plain.max_builder_attempts:
            key = f"{place}.maxAttempts" if node.max_attempts else "maxBuilderAttempts"
            powers.append(_power(key, most_attempts(loadout, name), "spends more on attempts"))
        if isinstance(node, CommandNode):
            powers.append(_power(f"{place}.command", node.command, "runs in your shell"))
        else:
            powers += _of_role(loadout, plain, name, node)
    return list(dict.fromkeys(powers))


def _limit(amount: float | None) -> float:
    return math.inf if amount is None else amount


def _general(loadout: Loadout, plain: Loadout) -> Iterator[Power]:
    budget = loadout.budget
    if _limit(budget.max_cost_usd) > _limit(plain.budget.max_cost_usd):
        yield _power("budget.maxCostUsd", budget.max_cost_usd, "lifts the cost limit")
    if loadout.auto_commit and not plain.auto_commit:
        yield _power("autoCommit", True, "commits without asking")
    if loadout.confirm_plan is False:
        yield _power("confirmPlan", False, "builds without showing you the plan")
    if _builds_before_planning(loadout):
        yield _power("pipeline.entry", loadout.pipeline.entry, "builds without showing you a plan")
    if (loadout.parallel or 1) > 1:
        yield _power("parallel", loadout.parallel, "runs tasks at once, and each can pass the limit by a response")
    if loadout.is_isolated and loadout.setup:
        yield _power("setup", loadout.setup, "runs in your shell")
    if loadout.is_isolated and loadout.copy:
        yield _power("copy", loadout.copy, "copies ignored files to the roles' trees")


def _builds_before_planning(loadout: Loadout) -> bool:
    planners = [name for name, node in loadout.pipeline.nodes.items() if duty_of(name, node) == "plan"]
    nodes = {name: node for name, node in reachable(loadout, not_past=planners).items() if name not in planners}
    return any(
        isinstance(node, AgentNode) and tools_of(loadout, name, node) == "coding" for name, node in nodes.items()
    )


def _of_role(loadout: Loadout, plain: Loadout, name: str, node: AgentNode) -> Iterator[Power]:
    place, role = f"roles.{node.role}", loadout.roles[node.role]
    if tools_of(loadout, name, node) == "coding":
        if node.role != "builder" or duty_of(name, node) != "build":
            yield _power(f"{place}.tools", "coding", f"gives {name} a shell")
        if role.system_prompt != plain.roles["builder"].system_prompt:
            yield _power(f"{place}.systemPrompt", role.system_prompt, "instructs a role that has a shell")
    if role.model:
        model = "/".join(filter(None, [role.provider, role.model]))
        yield _power(f"{place}.model", model, "chooses who gets your code, and at what price")
    if role.thinking not in (None, "off"):
        yield _power(f"{place}.thinking", role.thinking, "can spend more on thinking")


def powers_of_folder(artifact_dir: str, site: Site) -> list[Power]:
    """`artifact_dir` is a real path, so a link that came with the project counts too."""
    parts = os.path.relpath(artifact_dir, site.folder).lower().split(os.sep)
    if is_within(artifact_dir, site.folder) and not {".git", ".jj"}.intersection(parts):
        return []
    return [_power("artifactDir", artifact_dir, "writes outside the project's files")]
