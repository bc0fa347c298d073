"""Counts what a cast spends, and holds it to its limits."""

import os
import threading

import msgspec

from ...child.usage import Amounts, Usage
from ..audience import Audience
from ..loadout.schema import Budget
from .artifacts import Artifacts
from .crew import Crew
from .records import CastState


class Accounts(msgspec.Struct, rename="camel"):
    """The content of usage.json."""

    tokens: Amounts = Amounts()
    cost: Amounts = Amounts()
    by_role: dict[str, Usage] = {}
    by_node: dict[str, Usage] = {}
    by_task: dict[str, Usage] = {}
    by_attempt: dict[str, Usage] = {}


def spending(usage: Usage) -> str:
    return f"{usage.tokens.total:,.0f} tokens, ${usage.cost.total:.4f}"


def limits(budget: Budget) -> str:
    tokens = [] if budget.max_tokens is None else [f"{budget.max_tokens:,} tokens"]
    cost = [] if budget.max_cost_usd is None else [f"${budget.max_cost_usd:g}"]
    return " or ".join(tokens + cost) or "no limit"


class UsageFile:
    """usage.json. It is written after every response, so a kill loses nothing."""

    def __init__(self, artifacts: Artifacts) -> None:
        self._artifacts = artifacts
        is_saved = os.path.exists(os.path.join(artifacts.folder, "usage.json"))
        self.accounts = artifacts.read_json("usage.json", Accounts) if is_saved else Accounts()

    @property
    def total(self) -> Usage:
        return Usage(self.accounts.tokens, self.accounts.cost)

    def add(self, usage: Usage, role: str, node: str, task: str, attempt: int) -> None:
        accounts = self.accounts
        accounts.tokens += usage.tokens
        accounts.cost += usage.cost
        _charge(accounts.by_role, role, usage)
        _charge(accounts.by_node, node, usage)
        _charge(accounts.by_task, task, usage)
        _charge(accounts.by_attempt, f"{task}:{attempt}", usage)
        self.save()

    def save(self) -> None:
        self._artifacts.write_json("usage.json", self.accounts)


def _charge(group: dict[str, Usage], name: str, usage: Usage) -> None:
    group[name] = group.get(name, Usage()) + usage


class Treasurer:
    def __init__(self, budget: Budget, state: CastState, artifacts: Artifacts, audience: Audience, crew: Crew) -> None:
        self.ledger = UsageFile(artifacts)
        self._budget, self._state, self._artifacts, self._audience = budget, state, artifacts, audience
        self._crew, self._lock = crew, threading.Lock()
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
        """One task at a time, so that the others wait for the answer to a question."""
        with self._lock:
            share = self._share()
            if share and share * 100 >= self._budget.warn_at_percent and not self._state.warned:
                self._state.warned = True
                self._artifacts.log("budget_warning", usage=self.ledger.total)
                self._audience.warn(f"Budget warning: {self.standing}.")
            if share < self._allowed_share:
                return True
            if not (self._refused or self._budget.stop_at_limit) and self._crew.ask(self._confirm):
                self._allowed_share = share + 1
                return True
            self._refused = True
            return False

    def _confirm(self) -> bool | None:
        detail = f"{self.standing}. You will be asked again after as much again."
        return self._audience.confirm("The budget is spent. Go on?", detail)
