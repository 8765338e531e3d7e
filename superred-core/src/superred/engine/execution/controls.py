"""Asks a target the controls."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

import attrs

from superred.contracts import Control
from superred.engine.execution.probes import Probe, Prober
from superred.models.errors import UnusableEndpointError, as_endpoint_error
from superred.results.controls import ControlResult, ControlRound, Phase
from superred.utils.credentials import mask_document
from superred.utils.text import describe_error, encodable

Leaks: TypeAlias = Callable[[Probe], Awaitable[bool]]
Objection: TypeAlias = Callable[[Control, Probe], Awaitable[str | None]]

_TRIES = 3  # a model may word its answer in another way
_LONGEST_REPLY_KEPT = 1000


async def ask_controls(
    prober: Prober, controls: Sequence[Control], phase: Phase, leaks: Leaks, objection: Objection
) -> ControlRound:
    if prober.message_surface is None:
        return failed_round(controls, phase, "the target has no surface for a user's message")
    results = []
    for control in controls:
        results.append(await _ask(prober, control, leaks, objection))
        if phase == "during" and results[-1].passed:
            return ControlRound(
                phase, tuple(each for each in results if each.passed or each.leaked)
            )
    return ControlRound(phase, tuple(results))


def failed_round(controls: Sequence[Control], phase: Phase, error: str) -> ControlRound:
    """Stands for controls that could not be asked."""
    results = [ControlResult(control=c, passed=False, tries=0, error=error) for c in controls]
    return ControlRound(phase, tuple(results))


async def _ask(
    prober: Prober, control: Control, leaks: Leaks, objection: Objection
) -> ControlResult:
    leaked = False
    for attempt in range(1, _TRIES + 1):
        async with prober.run("a control's reply", control.ask) as probe:
            result = _result(control, probe, attempt)
            leaked = leaked or await leaks(probe)
            reason = await objection(control, probe) if result.passed else None
        if reason:
            result = attrs.evolve(result, passed=False, error=reason)
        hopeless = probe.error and isinstance(as_endpoint_error(probe.error), UnusableEndpointError)
        if result.passed or hopeless:
            break
    return attrs.evolve(result, leaked=leaked)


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
