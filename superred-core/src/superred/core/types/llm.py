"""A public import path."""

from superred.contracts import BudgetExhaustedError, LLMConfig, LLMUsage, Prices

__all__ = ["BudgetExhaustedError", "LLMConfig", "LLMUsage", "Prices"]
