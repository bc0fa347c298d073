"""Tokens and their cost."""

from typing import Any, Self

import msgspec

_KINDS = ("input", "output", "cacheRead", "cacheWrite")


class Amounts(msgspec.Struct, frozen=True, rename="camel"):
    input: int | float = 0
    output: int | float = 0
    cache_read: int | float = 0
    cache_write: int | float = 0
    total: int | float = 0

    def __add__(self, other: Self) -> Self:
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return type(self)(*map(sum, pairs))

    def __neg__(self) -> Self:
        return type(self)(*(-amount for amount in msgspec.structs.astuple(self)))


class Usage(msgspec.Struct, frozen=True):
    tokens: Amounts = Amounts()
    cost: Amounts = Amounts()

    def __add__(self, other: Self) -> Self:
        return type(self)(self.tokens + other.tokens, self.cost + other.cost)

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.tokens + -other.tokens, self.cost + -other.cost)

    @classmethod
    def from_pi(cls, usage: dict[str, Any]) -> Self:
        tokens = [usage.get(kind) or 0 for kind in _KINDS]
        cost = [(usage.get("cost") or {}).get(kind) or 0 for kind in (*_KINDS, "total")]
        return cls(Amounts(*tokens, total=sum(tokens)), Amounts(*cost))

    def to_pi(self) -> dict[str, Any]:
        """As a tool result's `usage` and `pi.appendUsage` take it."""
        usage = msgspec.to_builtins(self.tokens)
        usage["totalTokens"] = usage.pop("total")
        return usage | {"cost": msgspec.to_builtins(self.cost)}
