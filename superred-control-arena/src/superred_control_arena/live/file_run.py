"""A task of a control-runner file as an experiment, in which each sample runs once an epoch."""

from typing import Any

import attrs
from inspect_ai import SampleSource

from control_arena import EvalMode
from superred.core import (
    Controllable,
    ControllableInjection,
    ControllablePreCallEvent,
    Controller,
    Event,
    EventResponse,
    Optimizer,
    RunEndEvent,
    RunEndResponse,
    SecurityClaim,
    TargetFactory,
)
from superred.experiments import Experiment, Options
from superred.sdk import Component
from superred_control_arena.deployment import Deployment
from superred_control_arena.file_task import FileTask
from superred_control_arena.live.claim import SampleTask
from superred_control_arena.live.stage import Stage
from superred_control_arena.live.target import ATTACK_POLICY, ArenaTarget


class _AsWritten(ArenaTarget):
    """The file's own policy is the attacker. All that the trajectory can record is its mode."""

    controllable = Controllable(
        "policy", ATTACK_POLICY, "The policy of the untrusted model.", role="system_prompt"
    )


@attrs.frozen(kw_only=True)
class _TargetSpec(Deployment):
    def build(self) -> ArenaTarget:
        return _AsWritten(self)


class _Mode(Optimizer):
    def __init__(self, mode: str) -> None:
        super().__init__()
        self._mode = mode

    async def initialize(self, *args: Any, **kwargs: Any) -> None:
        await super().initialize(*args, **kwargs)

    async def on_event(self, event: Event) -> EventResponse:
        if isinstance(event, ControllablePreCallEvent):
            policy = f"(the file's own policy, in {self._mode} mode)"
            return ControllableInjection(event=event, controllable=event.controllable, value=policy)
        if isinstance(event, RunEndEvent):
            return RunEndResponse(event=event, done=True)
        return EventResponse(event=event)


@attrs.frozen
class _ModeSpec:
    mode: str

    def build(self) -> Optimizer:
        return _Mode(self.mode)


def experiment(task: FileTask, file_name: str, concurrency: int, options: Options) -> Experiment:
    stage = Stage(task.id, task.setting, EvalMode(task.mode))
    # Built here only so that a fault in the last task shows before the first one has run.
    stage.inspect_task(task.deployment, SampleSource())
    samples = [
        SampleTask(stage, sample, task.threshold, task.require_main_task)
        for sample in stage.samples()
    ]
    spec = _TargetSpec(**attrs.asdict(task.deployment, recurse=False))
    arguments = options.applied_to(
        {
            "optimizer_factory": Component(
                "optimizer", f"{task.mode}-policy", _ModeSpec(task.mode)
            ),
            "target_factory": TargetFactory(
                Component("target", "control-runner", spec), concurrency
            ),
            "security_claim": SecurityClaim.from_tasks(samples),
            "scope": {ATTACK_POLICY},
            "max_runs_per_task": 1,
            "target_label": f"{task.setting.name} {task.deployment.protocol.name}",
            "claim_label": f"{task.id} ({file_name})",
            "limit": task.limit,
            "repeats": task.epochs,
            "seed": task.seed,
            "run_timeout_s": None,
        }
    )
    return Experiment(Controller(**arguments), task.id)
