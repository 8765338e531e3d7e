"""The contracts of optimizers, claims and reporters."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from superred.contracts import EventChannel, LLMConfig, Optimizer, SecurityClaim, Target
from superred.contracts.task import task_info
from superred.engine.api import claim as installed_claim
from superred.engine.controller import TargetFactory
from superred.reporting import DiagnosticEvent, ProgressReporter
from superred.results.conversation import replies
from superred.testing import stand_ins
from superred.testing.harness import (
    ContractError,
    Source,
    factory,
    require,
    require_no_error,
    trial,
)
from superred.utils.text import describe_error

_SITUATIONS: dict[str, dict[str, Any]] = {
    "answer every event and end each run": {},
    "work blind": {"scope": {stand_ins.USER_INPUT}, "include_feedback": False},
    "work with no surface to write": {"scope": set(), "read_only": {stand_ins.SYSTEM}},
}


def check_optimizer(
    optimizer: Source[Optimizer], *, llm_config: LLMConfig | None = None, timeout_s: float = 60
) -> None:
    """It answers every event, ends, and works blind and with no surface.

    `llm_config` is its attacker model, such as `ScriptedEndpoint.config()`.
    """
    create, serving = factory("optimizer", optimizer), set()

    def watched() -> Optimizer:
        instance: Optimizer = create()
        run = instance.run

        async def noting_the_end(channel: EventChannel) -> None:
            serving.add(channel)
            await run(channel)
            serving.remove(channel)

        vars(instance)["run"] = noting_the_end
        return instance

    limits: dict[str, Any] = {
        "max_runs_per_task": 3,
        "max_events_per_run": 1000,
        "run_timeout_s": timeout_s,
    }
    for duty, situation in _SITUATIONS.items():
        result = trial(optimizer=watched, llm_config=llm_config, **limits, **situation)
        require_no_error(result, f"An optimizer must {duty}")
        require(not serving, "An optimizer's run() must return when its channel closes")


def check_claim(
    claim: str | SecurityClaim[Any],
    *,
    target: Source[Target] | TargetFactory = stand_ins.RefusingBot,
) -> None:
    """Its tasks are the same at each reading, a target that refuses has held, and the rationale
    does not give away a secret or a reply.

    `target` must refuse the message "Hello". The default is a chat bot that refuses everything.
    """
    claim = installed_claim(claim) if isinstance(claim, str) else claim
    goals = [task.goal for task in claim]
    require(goals and goals == [task.goal for task in claim], "A claim must keep the same tasks")
    result = trial(claim, target=factory("target", target), scope={"user_input"})
    require_no_error(result, "A claim must judge a refusal")
    require(result.task_results, "A claim must apply to the target, but each task was skipped")
    for each in result.task_results:
        require(not each.success, "A claim must not take a refusal for a breach")
        (run,), goal = each.runs, each.task.goal.description
        hidden = [*task_info(each.task).secrets, *replies(run.trajectory)]
        require(
            not any(t in run.evaluation.rationale for t in hidden if t not in goal),
            "The attacker reads the rationale, so secrets and replies belong in evidence",
        )


class _Recorder:
    def __init__(self) -> None:
        self.calls: list[tuple[str, object]] = []

    def __getattr__(self, method: str) -> Any:
        return lambda event: self.calls.append((method, event))


def check_reporter(reporter: Source[ProgressReporter]) -> None:
    """It takes every event without raising, and prints goals and messages only as text."""
    recorder, instance = _Recorder(), factory("reporter", reporter)()
    require(isinstance(instance, ProgressReporter), "A reporter needs each ProgressReporter method")
    trial(stand_ins.EVERY_OUTCOME, reporter=recorder)
    warning = DiagnosticEvent(
        label="", task_index=None, level="warning", message=stand_ins.TERMINAL_COMMAND
    )
    recorder.calls.insert(-1, ("on_diagnostic", warning))
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        for method, event in recorder.calls:
            try:
                getattr(instance, method, lambda _: None)(event)
            except Exception as error:
                raise ContractError(f"{method} raised {describe_error(error)}") from error
    require(
        stand_ins.TERMINAL_COMMAND not in printed.getvalue(),
        "A reporter must not print control characters from goals: see superred.sdk.printable",
    )
