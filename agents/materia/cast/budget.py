"""Counts what a cast spends, and holds it to its limits."""

import os
from typing import Any

import msgspec

from ...child.usage import Usage
from ..audience import Audience
from ..loadout.schema import Budget
from .artifacts import Artifacts
from .records import CastState

_GROUPS = ("byRole", "byNode", "byTask", "byAttempt")


def spending(usage: Usage) -> str:
    return f"{usage.tokens.total:,.0f} tokens, ${usage.cost.total:.4f}"


def limits(budget: Budget) -> str:
    tokens = [] if budget.max_tokens is None else [f"{budget.max_tokens:,} tokens"]
    cost = [] if budget.max_cost_usd is None else [f"${budget.max_cost_usd:g}"]
    return " or ".join(tokens + cost) or "no limit"


class Ledger:
    """usage.json. It is written after every response, so a kill loses nothing."""

    def __init__(self, artifacts: Artifacts) -> None:
        self._artifacts = artifacts
        self._book: dict[str, Any] = msgspec.to_builtins(Usage()) | {group: {} for group in _GROUPS}
        if os.path.exists(os.path.join(artifacts.folder, "usage.json")):
            artifacts.read_json("usage.json", Usage)
            self._book |= artifacts.read_json("usage.json", dict[str, dict])

    @property
    def total(self) -> Usage:
        return msgspec.convert(self._book, Usage)

    @property
    def by_role(self) -> dict[str, Usage]:
        return msgspec.convert(self._book["byRole"], dict[str, Usage])

    def add(self, usage: Usage, role: str, node: str, task: str, attempt: int) -> None:
        keys = zip(_GROUPS, (role, node, task, f"{task}:{attempt}"), strict=True)
        accounts = [self._book[group].setdefault(key, msgspec.to_builtins(Usage())) for group, key in keys]
        for unit, amounts in msgspec.to_builtins(usage).items():
            for account in (self._book, *accounts):
                account[unit] = {kind: account[unit].get(kind, 0) + amount for kind, amount in amounts.items()}
        self.save()

    def save(self) -> None:
        self._artifacts.write_json("usage.json", self._book)


class Treasurer:
    def __init__(self, budget: Budget, state: CastState, artifacts: Artifacts, audience: Audience) -> None:
        self.ledger = Ledger(artifacts)
        self._budget, self._state, self._artifacts, self._audience = budget, state, artifacts, audience
        self._allowed_share = 1.0
        self._refused = False

    def _share(self) -> float:
        total = self.ledger.total
        pairs = ((total.tokens.total, self._budget.max_tokens), (total.cost.total, self._budget.max_cost_usd))
        # Rounded, because a sum of prices falls a hair short of the limit that it equals.
        shares = [round(used / limit, 9) if limit else float("inf") for used, limit in pairs if limit is not None]
        return max(shares, default=0)

    @property
    def standing(self) -> str:
        return f"{spending(self.ledger.total)} spent of {limits(self._budget)}"

    def allows_more(self) -> bool:
        share = self._share()
        if share and share * 100 >= self._budget.warn_at_percent and not self._state.warned:
            self._state.warned = True
            self._artifacts.save(self._state)
            self._artifacts.log("budget_warning", usage=self.ledger.total)
            self._audience.warn(f"Budget warning: {self.standing}.")
        if share < self._allowed_share:
            return True
        if not (self._refused or self._budget.stop_at_limit) and self._audience.confirm(
            "The budget is spent. Go on?", f"{self.standing}. You will be asked again after as much again."
        ):
            self._allowed_share = share + 1
            return True
        self._refused = True
        return False
