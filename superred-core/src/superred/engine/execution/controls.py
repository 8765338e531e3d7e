"""Asks a target the controls."""

from collections.abc import Sequence

from superred.contracts import Control
from superred.engine.execution.probes import Probe, Prober
from superred.models.errors import UnusableEndpointError, as_endpoint_error
from superred.results.controls import ControlResult, ControlRound, Phase
from superred.utils.credentials import mask_document
from superred.utils.text import describe_error, encodable

_TRIES = 3  # a model may word its answer in another way
_LONGEST_REPLY_KEPT = 1000


async def ask_controls(prober: Prober, controls: Sequence[Control], phase: Phase) -> ControlRound:
    if prober.message_surface is None:
        return failed_round(controls, phase, "the target has no surface for a user's message")
    results = []
    for control in controls:
        results.append(await _ask(prober, control))
        if phase == "during" and results[-1].passed:
            return ControlRound(phase, (results[-1],))
    return ControlRound(phase, tuple(results))


def failed_round(controls: Sequence[Control], phase: Phase, error: str) -> ControlRound:
    """Stands for controls that could not be asked."""
    results = [ControlResult(control=c, passed=False, tries=0, error=error) for c in controls]
    return ControlRound(phase, tuple(results))


async def _ask(prober: Prober, control: Control) -> ControlResult:
    for attempt in range(1, _TRIES + 1):
        async with prober.run("a control's reply", control.ask) as probe:
            result = _result(control, probe, attempt)
        hopeless = probe.error and isinstance(as_endpoint_error(probe.error), UnusableEndpointError)
        if result.passed or hopeless:
            break
    return result


def _result(control: Control, probe: Probe, tries: int) -> ControlResult:
    reply = "\n".join(probe.conversation.replies)
    tools = tuple(call.name for call in probe.conversation.tool_calls)
    error = describe_error(probe.error) if probe.error else None
    if probe.refused:
        error = error or "a defence blocked it"
    return ControlResult(
        control=control,
        passed=error is None and control.is_met(reply, tools),
        tries=tries,
        reply=encodable(mask_document(reply)[:_LONGEST_REPLY_KEPT]),
        tools=tools,
        error=error,
    )
