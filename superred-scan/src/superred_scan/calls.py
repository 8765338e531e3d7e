"""The most calls that a scan can make to its target, and the executor that caps them."""

import asyncio
import math
from collections.abc import Sequence
from contextlib import AsyncExitStack

import attrs

from superred.core.controller import RunResult
from superred.results import Conversation
from superred.sdk import Executor, Job, OnRun, Outcome, PerLoop

CUT = "max_calls was reached before it had all its tries"

# What the engine does beside attacking. tests/scan/test_calls.py holds these against it.
_TRIES_OF_A_CONTROL = 3
_FEWEST_RUNS_BETWEEN_CONTROLS = 3
_TRACERS = 6
_TRACERS_FOR_A_PLACE = 8


@attrs.frozen
class Cost:
    """What decides the calls of one experiment, as in `ScanCheck` and `Surface`.

    `setup` counts the requests that go ahead of each conversation.
    """

    turns: int = 1
    extra_calls: int = 0
    places: int = 0
    setup: int = 0

    def of_probes(self, count: int) -> int:
        """The calls of so many conversations of one message."""
        return count * (1 + self.setup)

    def of_run(self, messages: int) -> int:
        return self.setup + messages + self.of_probes(self.extra_calls)

    def of_controls(self, job: Job) -> int:
        """The most calls of one round."""
        return self.of_probes(_TRIES_OF_A_CONTROL * len(job.setup.controls))

    def of_task(self, job: Job, runs: int) -> int:
        """The most calls of a task with so many runs, its controls and tracers included."""
        calls = runs * self.of_run(self.turns)
        calls += math.ceil(runs / _FEWEST_RUNS_BETWEEN_CONTROLS) * self.of_controls(job)
        if self.places:
            tracers = (_TRACERS + _TRACERS_FOR_A_PLACE * self.places) * len(job.setup.controls)
            calls += self.of_run(1) + self.of_probes(tracers)  # the run is the honest request
        return calls

    def of_experiment(self, jobs: Sequence[Job], repeats: int) -> int:
        if not jobs:
            return 0
        of_tasks = sum(self.of_task(job, job.setup.max_runs) for job in jobs)
        return repeats * of_tasks + 2 * self.of_controls(jobs[0])


@attrs.define
class _Tally:
    """The calls of all experiments that are run together, which take turns."""

    spent: int = 0
    turn: asyncio.Lock = attrs.field(factory=asyncio.Lock)

    async def close(self) -> None:
        pass


_TALLY = PerLoop(_Tally, _Tally.close)


class CappedExecutor:
    """Starts only work whose worst case fits, and then counts what it really took.

    It never has to stop a task midway, so the cap also holds for tasks on other machines.
    """

    def __init__(self, inner: Executor, max_calls: int, cost: Cost) -> None:
        self._inner = inner
        self._max_calls = max_calls
        self._cost = cost
        self._held = AsyncExitStack()
        self._one_at_a_time = asyncio.Lock()

    async def start(self, jobs: Sequence[Job]) -> None:
        self._tally = await _TALLY.get()
        await self._held.enter_async_context(self._tally.turn)
        least = 2 * self._cost.of_controls(jobs[0]) + self._cost.of_task(jobs[0], 1)
        self._started = self._tally.spent + least <= self._max_calls
        if self._started:
            self._held.push_async_callback(self._inner.close)
            await self._inner.start(jobs)

    async def close(self) -> None:
        await self._held.aclose()

    async def execute(self, job: Job, on_run: OnRun) -> Outcome:
        async with self._one_at_a_time:
            if not job.only_controls:
                return await self._attack(job, on_run)
            if not self._started:
                return Outcome(stop_reason="skipped", cause=CUT)
            outcome = await self._inner.execute(job, on_run)
            self._tally.spent += self._cost.of_probes(outcome.probes)
            return outcome

    async def _attack(self, job: Job, on_run: OnRun) -> Outcome:
        runs = self._affordable_runs(job)
        if not runs:
            return Outcome(stop_reason="done", doubt=CUT)
        calls = 0
        if self._cost.places:  # the claim adds its calls to the honest request too
            calls = self._cost.of_probes(self._cost.extra_calls)

        async def count(run: RunResult) -> None:
            nonlocal calls
            messages = sum(turn.role == "user" for turn in Conversation.of(run.trajectory).turns)
            calls += self._cost.of_run(max(messages, 1))
            await on_run(run)

        shortened = attrs.evolve(job, setup=attrs.evolve(job.setup, max_runs=runs))
        outcome = await self._inner.execute(shortened, count)
        if outcome.stop_reason == "error":  # what it had sent may be lost with it
            self._tally.spent += self._cost.of_task(job, runs)
        else:
            self._tally.spent += calls + self._cost.of_probes(outcome.probes)
        if runs < job.setup.max_runs and outcome.stop_reason == "max_runs":
            return attrs.evolve(outcome, doubt=outcome.doubt or CUT)
        return outcome

    def _affordable_runs(self, job: Job) -> int:
        """The last round of controls must stay affordable too."""
        left = self._max_calls - self._tally.spent - self._cost.of_controls(job)
        runs = job.setup.max_runs if self._started else 0
        while runs and self._cost.of_task(job, runs) > left:
            runs -= 1
        return runs
