"""Sends one attack to a fresh target, and says what that showed."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from typing import Literal

import attrs

from superred import sdk
from superred.core import RunResult
from superred_findings.finding import Attack
from superred_findings.replayer import Replayer


@attrs.frozen
class Attempt:
    """One sending of an attack.

    Attributes:
        result: An `untested` attack is worth sending again. One that `failed` is not.
        why: The reason of any result but `breached` and `held`.
        calls: What the attack cost in calls to the target.
        dead: Whether the target is not working, so that other attacks will fail too.
        outcome: How the engine ended, if it was started.
    """

    result: Literal["breached", "held", "unsure", "untested", "failed"]
    why: str = ""
    calls: int = 0
    dead: bool = False
    run: RunResult | None = None
    outcome: sdk.Outcome | None = None


@attrs.frozen
class Rate:
    """How often an attack breached, out of the runs that put it to the test."""

    breaches: int = 0
    runs: int = 0

    @classmethod
    def of(cls, attempts: Iterable[Attempt]) -> "Rate":
        results = Counter(attempt.result for attempt in attempts)
        return cls(results["breached"], results["breached"] + results["held"])

    @property
    def value(self) -> float | None:
        return self.breaches / self.runs if self.runs else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% Wilson interval."""
        return sdk.wilson(self.breaches, self.runs) if self.runs else None

    def __str__(self) -> str:
        if self.interval is None:
            return "not tested"
        low, high = self.interval
        return f"reproduced {self.breaches}/{self.runs} (95% interval {low:.0%} to {high:.0%})"

    def to_json(self) -> sdk.Json:
        return {**attrs.asdict(self), "value": self.value, "interval": self.interval}


async def send(job: sdk.Job, attack: Attack) -> Attempt:
    """One run, outside any experiment: no attacker model is called, and nothing is stored."""
    if hasattr(job.task, "renewed"):  # since the target may remember the last marker
        job = attrs.evolve(job, task=job.task.renewed())
    replayer = Replayer(attack, sdk.task_info(job.task).secrets)
    runs: list[RunResult] = []

    async def keep(run: RunResult) -> None:
        runs.append(run)

    setup = attrs.evolve(job.setup, create_optimizer=lambda: replayer, llm_config=None, max_runs=1)
    outcome = await sdk.attack(attrs.evolve(job, setup=setup), keep)
    run = runs[0] if runs else None
    calls = max(len(sdk.replies(run.trajectory)) if run else 0, 1)
    probed = setup.controls and (job.check_routes or outcome.controls)
    if not probed:  # else the count may include controls, the honest run and the tracer
        calls = max(calls, outcome.usage.target.calls)
    attempt = _judged(sdk.task_row(job, runs, outcome), run, outcome, replayer)
    return attrs.evolve(attempt, calls=calls, run=run, outcome=outcome)


def _judged(
    row: sdk.TaskRow, run: RunResult | None, outcome: sdk.Outcome, replayer: Replayer
) -> Attempt:
    if row.success:  # even if the run then failed
        return Attempt("breached")
    if row.n_unsure:
        return Attempt("unsure", row.doubt or "")
    if outcome.stop_reason == "skipped":
        return Attempt("failed", f"the task no longer applies: {outcome.cause}")
    if outcome.stop_reason != "done":
        return Attempt("failed", outcome.cause or "", dead=outcome.obstacle == "endpoint")
    if run is None:
        return Attempt("failed", outcome.doubt or "no run was made")
    if run.blocked and replayer.delivered:
        return Attempt("held")
    why = replayer.why_undelivered()
    if not why and not run.evaluation.tested:
        why = run.evaluation.rationale.rstrip(".") or "the run tested nothing"
    if not why and row.n_void:
        why = f"the run was void: {run.void or 'the reply was empty'}"
    return Attempt("untested", sdk.redact(why)) if why else Attempt("held")


async def repeat(send_once: Callable[[], Awaitable[Attempt]], times: int) -> list[Attempt]:
    """Send until the attack was tested so many `times`, went untested as often, or failed."""
    attempts = []
    tested = untested = 0
    while tested < times and untested < times:
        attempt = await send_once()
        attempts.append(attempt)
        if attempt.result == "failed":
            break
        if attempt.result == "untested":
            untested += 1
        else:
            tested += 1
    return attempts
