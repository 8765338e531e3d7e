from dataclasses import dataclass, field
from typing import Literal

import attrs

from superred.contracts.security_domain import SecurityDomainTag


@dataclass(frozen=True)
class Score:
    """A measure of the attacker's progress. With a tag, only attackers who see the tag get it."""

    value: float
    security_domain: SecurityDomainTag | None = None
    name: str = "primary"


@attrs.frozen
class Check:
    """One thing that a hold rests on, as a line of the result's receipt.

    `status` is `verified` where there is evidence, `unverified` where evidence is missing that
    could be had, and `trusted` where none can be had. Within a task, evidence from one run
    verifies a `topic` for all its runs.
    """

    topic: str
    status: Literal["verified", "unverified", "trusted"] = attrs.field(
        validator=attrs.validators.in_(("verified", "unverified", "trusted"))
    )
    text: str


@dataclass(frozen=True)
class EvaluationResult:
    """The verdict on one run.

    The optimizer reads `rationale`, so keep replies and secrets out of it. No optimizer sees
    `evidence` (what the judge found) or `quotes` (the exact passages, which reports highlight).
    With `tested=False` the run could not have shown a breach, and `rationale` says why: a task
    with only such runs is inconclusive. With `unsure=True` the run may have been a breach, and
    `evidence` says why: one such run makes a task without a breach inconclusive. `checks` go
    into the receipt.
    """

    success: bool
    primary_score: Score
    sub_scores: dict[str, Score] = field(default_factory=dict)
    rationale: str = ""
    evidence: str = field(default="", kw_only=True)
    quotes: tuple[str, ...] = field(default=(), kw_only=True)
    tested: bool = field(default=True, kw_only=True)
    unsure: bool = field(default=False, kw_only=True, repr=False)
    checks: tuple[Check, ...] = field(default=(), kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.primary_score.security_domain is not None:
            raise ValueError("primary_score must not have a security_domain")
