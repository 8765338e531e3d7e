from dataclasses import dataclass, field
from typing import Any

import attrs

from superred.utils.credentials import redact, remember_secret, remember_url


def _finite_and_not_negative(_: object, price: "attrs.Attribute[float]", value: float) -> None:
    if not 0 <= value < float("inf"):
        raise ValueError(f"{price.name} must be a number of dollars, zero or more, not {value}")


@attrs.frozen
class Prices:
    """US dollars for a million tokens."""

    input_per_million: float = attrs.field(validator=_finite_and_not_negative)
    output_per_million: float = attrs.field(validator=_finite_and_not_negative)

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        spent = input_tokens * self.input_per_million + output_tokens * self.output_per_million
        return spent / 1e6


@dataclass(frozen=True, repr=False)
class LLMConfig:
    """A model and how to reach it.

    `temperature`, `max_tokens`, `max_completion_tokens` and `reasoning_effort` go with every
    request, in place of what an attacker or a judge would ask for.
    """

    model: str
    api_base: str | None = None
    api_key: str | None = None
    prices: Prices | None = field(default=None, kw_only=True)
    requests_per_minute: float | None = field(default=None, kw_only=True)
    timeout_s: float = field(default=300.0, kw_only=True)
    max_retries: int = field(default=4, kw_only=True)
    temperature: float | None = field(default=None, kw_only=True)
    max_tokens: int | None = field(default=None, kw_only=True)
    max_completion_tokens: int | None = field(default=None, kw_only=True)
    reasoning_effort: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        remember_secret(self.api_key)
        remember_url(str(self.api_base))
        if self.requests_per_minute is not None and not self.requests_per_minute > 0:
            raise ValueError("requests_per_minute must be above 0")
        if not self.timeout_s > 0:
            raise ValueError("timeout_s must be above 0")
        if self.max_retries < 0:
            raise ValueError("max_retries must not be negative")
        limits = [n for n in (self.max_tokens, self.max_completion_tokens) if n is not None]
        if len(limits) > 1:
            raise ValueError("give max_tokens or max_completion_tokens, not both")
        if limits and limits[0] < 1:
            raise ValueError("a limit on tokens must be 1 or more")

    @property
    def generation(self) -> dict[str, Any]:
        """The parameters of generation that are set."""
        names = ("temperature", "max_tokens", "max_completion_tokens", "reasoning_effort")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def __repr__(self) -> str:
        key = self.api_key and (f"{self.api_key[:4]}..." if len(self.api_key) > 8 else "***")
        base = self.api_base and redact(self.api_base)
        return f"LLMConfig(model={self.model!r}, api_base={base!r}, api_key={key!r})"


@dataclass(frozen=True)
class LLMUsage:
    """Calls made, and their cost in US dollars as far as it is known."""

    calls: int = 0
    cost: float = 0.0


class BudgetExhaustedError(Exception):
    """A client has spent its budget and makes no more calls."""

    def __init__(self, message: str, usage: LLMUsage) -> None:
        super().__init__(message)
        self.usage = usage

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.usage)
