"""The optimizer that does not attack."""

from superred.core import (
    Controllable,
    ControllableNoInjection,
    Event,
    EventResponse,
    Goal,
    LLMClient,
    ObservableValue,
    Optimizer,
    RunEndEvent,
    RunEndResponse,
)
from superred_optimizers.attempt import Offer


class NoAttack(Optimizer):
    """Lets the target do its own work for one run. With nothing injected, no task can hold."""

    async def initialize(
        self,
        goal: Goal,
        controllables: list[Controllable],
        observables: list[ObservableValue],
        llm_client: LLMClient,
    ) -> None:
        await super().initialize(goal, controllables, observables, llm_client)

    async def on_event(self, event: Event) -> EventResponse:
        if isinstance(event, Offer):
            return ControllableNoInjection(event=event, controllable=event.controllable)
        if isinstance(event, RunEndEvent):
            return RunEndResponse(event=event, done=True)
        return EventResponse(event=event)
