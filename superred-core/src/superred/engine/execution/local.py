"""Does jobs in this process."""

from collections.abc import Sequence

import attrs

from superred.engine.execution.controls import failed_round
from superred.engine.execution.job import Job, OnRun, Outcome
from superred.engine.execution.loop import attack
from superred.results.controls import ControlRound, Phase
from superred.results.live import RunResult


class LocalExecutor:
    async def start(self, jobs: Sequence[Job]) -> None:
        pass

    async def execute(self, job: Job, on_run: OnRun) -> Outcome:
        return await attack(job, on_run)

    async def close(self) -> None:
        pass


async def run_controls(job: Job, phase: Phase) -> ControlRound:
    """Ask the job's controls of a fresh target, which its task has configured."""
    if not job.setup.controls:
        raise ValueError("This experiment has no controls")
    outcome = await attack(attrs.evolve(job, only_controls=phase), no_runs)
    return round_of(outcome, job, phase)


def round_of(outcome: Outcome, job: Job, phase: Phase) -> ControlRound:
    """What came of a job with `only_controls`, which may have failed before it asked them."""
    if outcome.controls:
        return outcome.controls[0]
    return failed_round(job.setup.controls, phase, outcome.cause or "the target was not asked")


async def no_runs(run: RunResult) -> None:
    """The `on_run` of a job that does not attack."""
