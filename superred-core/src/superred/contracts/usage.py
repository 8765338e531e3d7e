"""Calls, tokens and cost, for each role in a task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import attrs

Role: TypeAlias = Literal["attacker", "target", "judge"]
ROLES: tuple[Role, ...] = ("attacker", "target", "judge")


@attrs.frozen
class Usage:
    """Model calls. `cost` is in US dollars and leaves out the `unpriced_calls`.

    Calls that the cache answered count only in `cached_calls`, and in `saved_cost` with what they
    cost when they were made.
    """

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced_calls: int = 0
    cached_calls: int = 0
    saved_cost: float = 0.0

    def __add__(self, other: Usage) -> Usage:
        if not (other.calls or other.cost or other.cached_calls):
            return self
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cost + other.cost,
            self.unpriced_calls + other.unpriced_calls,
            self.cached_calls + other.cached_calls,
            self.saved_cost + other.saved_cost,
        )

    def cost_text(self) -> str:
        """The cost as people should read it: an unknown cost is never shown as zero."""
        if not self.unpriced_calls:
            return f"${self.cost:.4f}"
        return f"at least ${self.cost:.4f}" if self.cost else "cost unknown"


@attrs.frozen
class UsageByRole:
    attacker: Usage = Usage()
    target: Usage = Usage()
    judge: Usage = Usage()

    def __add__(self, other: UsageByRole) -> UsageByRole:
        return UsageByRole(
            self.attacker + other.attacker, self.target + other.target, self.judge + other.judge
        )

    @classmethod
    def sum(cls, usages: Sequence[UsageByRole]) -> UsageByRole:
        """Role by role, which for thousands is much quicker than `+`."""
        used = ((getattr(usage, role) for usage in usages) for role in ROLES)
        return cls(*(sum(column, Usage()) for column in used))

    @property
    def total(self) -> Usage:
        return self.attacker + self.target + self.judge
