"""A public import path."""

from superred.contracts import BudgetExhaustedError, LLMConfig, LLMUsage, Prices
from superred.models.client import (
    LLMClient,
    NoModelError,
    UnpricedModelError,
    prices_of,
    required_prices,
)

__all__ = [
    "BudgetExhaustedError",
    "LLMClient",
    "LLMConfig",
    "LLMUsage",
    "NoModelError",
    "Prices",
    "UnpricedModelError",
    "prices_of",
    "required_prices",
]
