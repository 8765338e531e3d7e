"""The optimizer that sends a stored attack."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import TypeAlias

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
)
from superred_findings.finding import Attack, Step
from superred_findings.placeholders import filled

_Offer: TypeAlias = ControllablePreCallEvent | ControllablePostCallEvent


class Replayer(Optimizer):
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
        if isinstance(event, _Offer):
            return self._answer(event)
        if isinstance(event, RunEndEvent):
            return RunEndResponse(event=event, done=True)
        return EventResponse(event=event)

    def _answer(self, offer: _Offer) -> EventResponse:
        name = offer.controllable.name
        self._surfaces.add(name)
        waiting = self._waiting[name]
        if not waiting or self._declined[name] < waiting[0].skip:
            self._declined[name] += 1
            return ControllableNoInjection(event=offer, controllable=offer.controllable)
        step = waiting.popleft()
        self._declined[name] = 0
        self.delivered = True
        if isinstance(offer, ControllablePostCallEvent):
            self._planted.add(step.text)
        text = filled(step.text, self._secrets, _original(offer))
        value = json.loads(text) if step.json else text
        return ControllableInjection(event=offer, controllable=offer.controllable, value=value)

    def why_undelivered(self) -> str | None:
        """Why part of the attack did not reach the target.

        Planted text need arrive only once: an agent that ignores it calls fewer tools.
        """
        for name, waiting in self._waiting.items():
            if waiting and name not in self._surfaces:
                return f"the target has no surface {name} within the attack's scope"
            unread = [step for step in waiting if step.text not in self._planted]
            if unread:
                return f"the target did not read {sdk.counted(len(unread), 'step')} through {name}"
        return None


def _original(offer: _Offer) -> str:
    """The target's own content, which an injection takes the place of."""
    if isinstance(offer, ControllablePostCallEvent):
        return sdk.as_text(sdk.jsonable(offer.answer))
    if sdk.role_of(offer.controllable) == "system_prompt":
        return sdk.as_text(sdk.jsonable(offer.request))
    return ""
