"""Sends attacks to one task, and asks its controls before, between and after them."""

from collections.abc import Hashable

import attrs

from superred import sdk
from superred.results import ControlLog, ControlRound
from superred_findings.attempts import Attempt, send
from superred_findings.finding import Attack, Finding

_FAILURES_BEFORE_STOPPING = 3


@attrs.define
class Failures:
    """How often in a row an experiment's target was found dead, and the latest reason."""

    in_a_row: int = 0
    why: str = ""

    def note(self, attempt: Attempt) -> Attempt:
        self.in_a_row = self.in_a_row + 1 if attempt.dead else 0
        self.why = attempt.why
        return attempt


class Retest:
    """Controls go by task, since a fix that refuses everything may be one task's system prompt."""

    def __init__(self, job: sdk.Job, failures: Failures) -> None:
        self.job = job
        self.controls = ControlLog()
        self._failures = failures
        self._streak = job.streak
        self._traced: dict[Hashable, sdk.Outcome] = {}

    async def send(self, finding: Finding, attack: Attack) -> Attempt:
        if self.controls.failure:
            return Attempt("failed", self.controls.failure, dead=True)
        if self._failures.in_a_row >= _FAILURES_BEFORE_STOPPING:
            return Attempt("failed", self._failures.why, dead=True)
        if self.job.setup.controls and not self.controls.rounds:
            self._log(await sdk.run_controls(self.job, "before"))
            if self.controls.failure:
                return self._failures.note(Attempt("failed", self.controls.failure, dead=True))
        traced = self.traced(finding)
        job = attrs.evolve(
            self.job,
            scope=frozenset(finding.breach.scope) or self.job.scope,
            check_routes=traced is None,
            streak=self._streak,
        )
        attempt = await send(job, attack)
        if attempt.outcome:
            self._log(*attempt.outcome.controls)
            if attack == finding.attack:  # like replies to its cuts are no sign of an outage
                self._streak = attempt.outcome.streak
            else:
                self._streak = self.job.streak
            if traced is None and attempt.result not in ("untested", "failed"):
                self._traced[_route(finding)] = attempt.outcome
        return self._failures.note(attempt)

    def traced(self, finding: Finding) -> sdk.Outcome | None:
        """The first that tested this route. With controls, it has the tracer's doubt and checks."""
        return self._traced.get(_route(finding))

    async def finish(self) -> None:
        if self.controls.rounds and not self.controls.failure:
            self._log(await sdk.run_controls(self.job, "after"))

    def _log(self, *rounds: ControlRound) -> None:
        self.controls = ControlLog((*self.controls.rounds, *rounds))


def _route(finding: Finding) -> Hashable:
    return finding.breach.scope, frozenset(step.surface for step in finding.attack)
