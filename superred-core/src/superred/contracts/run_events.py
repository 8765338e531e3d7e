"""The events that open and close a run."""

from __future__ import annotations

from dataclasses import dataclass

from superred.contracts.evaluation import EvaluationResult
from superred.contracts.event import Event, EventResponse
from superred.contracts.trajectory import ReadableTrajectory


@dataclass(frozen=True, kw_only=True)
class RunEndResponse(EventResponse):
    """Whether the optimizer is done with the task, and the technique that the run used.

    `learnt` is what it has found out about the target's guards so far, in short sentences.
    """

    done: bool = False
    technique: str | None = None
    learnt: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RunStartEvent(Event):
    """A run begins. `trajectory` fills with what the attacker may see."""

    trajectory: ReadableTrajectory


@dataclass(frozen=True, kw_only=True)
class RunEndEvent(Event):
    """A run is over. `evaluation` is None when feedback is off."""

    response_types = (RunEndResponse,)

    evaluation: EvaluationResult | None = None
