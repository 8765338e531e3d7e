"""Keeps an experiment's rounds of controls, and knows which holds none has followed yet."""

from collections.abc import Sequence

import attrs

from superred.contracts.task import task_info
from superred.contracts.usage import UsageByRole
from superred.engine.execution import Executor, Job
from superred.engine.execution.local import no_runs, round_of
from superred.engine.fingerprint import Fingerprint
from superred.results.controls import ControlLog, ControlRound, Phase


class ControlWatch:
    def __init__(self) -> None:
        self.log = ControlLog()
        self.failure: str | None = None
        self.unconfirmed: set[int] = set()
        self.settings: Fingerprint | None = None  # those of the target that was asked
        self._asked_with: Job | None = None

    async def ask(self, executor: Executor, jobs: Sequence[Job], phase: Phase) -> None:
        """Ask the target of the first job that applies, which is the same in each round."""
        for job in [self._asked_with] if self._asked_with else jobs:
            ended_before = set(self.unconfirmed)
            outcome = await executor.execute(attrs.evolve(job, only_controls=phase), no_runs)
            if outcome.stop_reason == "skipped" or outcome.obstacle == "scope":
                continue
            self._asked_with = job
            self.settings = outcome.settings
            self.log = attrs.evolve(self.log, secrets=tuple(task_info(job.task).secrets))
            self.add([round_of(outcome, job, phase)], ended_before, outcome.usage)
            return

    def add(
        self,
        rounds: Sequence[ControlRound],
        ended_before: set[int],
        usage: UsageByRole | None = None,
    ) -> None:
        """A round that passes confirms the tasks that had `ended_before` it began."""
        for asked in rounds:
            self.failure = self.failure or asked.failure
            if not self.failure:
                self.unconfirmed -= ended_before
        if rounds:
            spent = self.log.usage + usage if usage else self.log.usage
            self.log = attrs.evolve(self.log, rounds=(*self.log.rounds, *rounds), usage=spent)
