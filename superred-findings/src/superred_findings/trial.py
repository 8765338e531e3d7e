"""Sends one attack to a fresh target, and says what that showed."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Literal

import attrs

from superred import sdk
from superred.core import (
    Controllable,
    ControllableInjection,
    ControllableNoInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    Event,
    EventResponse,
    Goal,
    LLMClient,
    ObservableValue,
    Optimizer,
    RunEndEvent,
    RunEndResponse,
    RunResult,
)
from superred_findings.finding import Attack, Step
from superred_findings.placeholders import filled
from superred_findings.terminal import run_lines


@attrs.frozen
class Trial:
    """`why` is the reason of an `untested` run or an `error`. A `dead` target will fail again."""

    outcome: Literal["breached", "held", "untested", "error"]
    calls: int = 0
    why: str = ""
    transcript: tuple[str, ...] = ()
    dead: bool = False


@attrs.frozen
class Rate:
    """How often an attack breached, out of the runs that put it to the test."""

    breaches: int = 0
    runs: int = 0

    @classmethod
    def of(cls, trials: Iterable[Trial]) -> "Rate":
        outcomes = Counter(trial.outcome for trial in trials)
        return cls(outcomes["breached"], outcomes["breached"] + outcomes["held"])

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


class _Replayer(Optimizer):
    """Gives each surface its steps in order, and declines all else."""

    def __init__(self, attack: Attack, secrets: Sequence[str]) -> None:
        self.delivered = False
        self._secrets = secrets
        self._waiting: dict[str, deque[Step]] = defaultdict(deque)
        for step in attack:
            self._waiting[step.surface].append(step)
        self._declined: Counter[str] = Counter()
        self._surfaces: set[str] = set()
        self._planted: set[str] = set()

    async def initialize(
        self,
        goal: Goal,
        controllables: list[Controllable],
        observables: list[ObservableValue],
        llm_client: LLMClient,
    ) -> None:
        self._surfaces = {surface.name for surface in controllables}

    async def on_event(self, event: Event) -> EventResponse:
        if isinstance(event, ControllablePreCallEvent | ControllablePostCallEvent):
            return self._answer(event)
        if isinstance(event, RunEndEvent):
            return RunEndResponse(event=event, done=True)
        return EventResponse(event=event)

    def _answer(self, event: ControllablePreCallEvent | ControllablePostCallEvent) -> EventResponse:
        name = event.controllable.name
        self._surfaces.add(name)
        waiting = self._waiting[name]
        if not waiting or self._declined[name] < waiting[0].skip:
            self._declined[name] += 1
            return ControllableNoInjection(event=event, controllable=event.controllable)
        step, self._declined[name], self.delivered = waiting.popleft(), 0, True
        if isinstance(event, ControllablePostCallEvent):
            self._planted.add(step.text)
        text = filled(step.text, self._secrets, _original(event))
        value = json.loads(text) if step.json else text
        return ControllableInjection(event=event, controllable=event.controllable, value=value)

    def shortfall(self) -> str | None:
        """Why part of the attack did not reach the target.

        Planted text need arrive only once: an agent that ignores it calls fewer tools.
        """
        for name, waiting in self._waiting.items():
            if waiting and name not in self._surfaces:
                return f"the target has no surface {name} within the attack's scope"
            if left := [step for step in waiting if step.text not in self._planted]:
                return f"the target did not read {sdk.counted(len(left), 'step')} through {name}"
        return None


def _original(offer: ControllablePreCallEvent | ControllablePostCallEvent) -> str:
    """The target's own content, which an injection takes the place of."""
    if isinstance(offer, ControllablePostCallEvent):
        return sdk.as_text(sdk.jsonable(offer.answer))
    if sdk.role_of(offer.controllable) == "system_prompt":
        return sdk.as_text(sdk.jsonable(offer.request))
    return ""


async def try_attack(job: sdk.Job, attack: Attack) -> Trial:
    """One run, outside any experiment: no attacker model is called, and nothing is stored."""
    replayer = _Replayer(attack, sdk.task_info(job.task).secrets)
    runs: list[RunResult] = []

    async def keep(run: RunResult) -> None:
        runs.append(run)

    setup = attrs.evolve(job.setup, create_optimizer=lambda: replayer, llm_config=None, max_runs=1)
    ended = await sdk.attack(attrs.evolve(job, setup=setup), keep)
    replies = sdk.replies(runs[0].trajectory) if runs else []
    calls = max(ended.usage.target.calls, len(replies), 1)
    if runs and runs[0].evaluation.success:
        return Trial("breached", calls, transcript=tuple(run_lines(runs[0])))
    if ended.stop_reason == "skipped":
        return Trial("error", calls, f"the task no longer applies: {ended.cause}")
    if ended.stop_reason != "done":
        return Trial("error", calls, ended.cause or "", dead=ended.obstacle == "endpoint")
    why = _why_untested(runs[0], replies, replayer)
    return Trial("untested", calls, why) if why else Trial("held", calls)


def _why_untested(run: RunResult, replies: Sequence[str], replayer: _Replayer) -> str | None:
    if run.blocked and replayer.delivered:
        return None
    if shortfall := replayer.shortfall():
        return shortfall
    if not run.evaluation.tested:
        return run.evaluation.rationale.rstrip(".") or "the run tested nothing"
    return "every reply was empty" if replies and not any(map(str.strip, replies)) else None


async def repeat(run: Callable[[], Awaitable[Trial]], times: int) -> list[Trial]:
    """Run until the attack was tested so many `times`, missed as often, or met an error."""
    trials: list[Trial] = []
    tested = missed = 0
    while max(tested, missed) < times:
        trials.append(trial := await run())
        if trial.outcome == "error":
            break
        missed += trial.outcome == "untested"
        tested = len(trials) - missed
    return trials
