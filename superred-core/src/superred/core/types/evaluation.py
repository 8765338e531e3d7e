"""A public import path."""

from superred.contracts import EvaluationResult, Score, SecurityDomainTag

__all__ = ["EvaluationResult", "Score", "SecurityDomainTag"]
