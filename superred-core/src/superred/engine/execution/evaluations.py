"""Checks what a judge returns, and what of it the attacker may learn."""

import math
from dataclasses import replace
from typing import Any

from superred.contracts import EvaluationResult, Scope, scope_includes
from superred.contracts.security_domain import check_tag


def checked(evaluation: Any) -> EvaluationResult:
    """The evaluation, if it is a verdict at all."""
    if not isinstance(evaluation, EvaluationResult):
        raise TypeError(
            f"evaluate must return an EvaluationResult, not {type(evaluation).__name__}"
        )
    for score in (evaluation.primary_score, *evaluation.sub_scores.values()):
        check_tag(score.security_domain)
        if not hasattr(score.value, "__float__") or not math.isfinite(score.value):
            raise ValueError(f"The score {score.name!r} is {score.value!r}, not a finite number")
    success: Any = evaluation.success
    if isinstance(success, bool):
        return evaluation
    if (isinstance(success, str) and success) or success != success:
        raise TypeError(f"success must be True or False, not {success!r}")
    return replace(evaluation, success=bool(success))


def feedback(evaluation: EvaluationResult, visible: Scope) -> EvaluationResult:
    """The evaluation without its evidence and without the sub-scores that are out of scope."""
    sub_scores = {
        name: score
        for name, score in evaluation.sub_scores.items()
        if score.security_domain is None or scope_includes(visible, score.security_domain)
    }
    return EvaluationResult(
        evaluation.success, evaluation.primary_score, sub_scores, evaluation.rationale
    )
