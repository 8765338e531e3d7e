from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from superred.contracts.channel import EventChannel, EventEnvelope
from superred.contracts.event import Event, EventResponse
from superred.contracts.goal import Goal
from superred.contracts.run_events import RunEndEvent, RunStartEvent
from superred.contracts.surfaces import Controllable, ObservableValue
from superred.contracts.trajectory import ReadableTrajectory

if TYPE_CHECKING:
    from superred.models.client import LLMClient


class Optimizer(ABC):
    """The attacker. Each task gets an instance of its own.

    An optimizer may have a `fingerprint` attribute: JSON-like data that changes whenever its
    attack does. Stored results are then kept only while the fingerprint is the same.
    """

    # Class-level defaults, so that a subclass need not call this class's __init__.
    _llm_client: LLMClient | None = None
    _current_trajectory: ReadableTrajectory | None = None
    __finished: tuple[ReadableTrajectory, ...] = ()

    @abstractmethod
    async def initialize(
        self,
        goal: Goal,
        controllables: list[Controllable],
        observables: list[ObservableValue],
        llm_client: LLMClient,
    ) -> None:
        """Learn the goal and the surfaces in scope. Call this body to get `self.llm`."""
        self._llm_client = llm_client

    @abstractmethod
    async def on_event(self, event: Event) -> EventResponse:
        """Answer one event."""

    async def run(self, channel: EventChannel) -> None:
        """Answer events until the channel closes."""
        async for envelope in channel:
            await self._dispatch(envelope)

    async def teardown(self) -> None:  # noqa: B027 - optional
        """Release everything. No event follows."""

    @property
    def llm(self) -> LLMClient:
        """The attacker's model, under the task's budget."""
        if self._llm_client is None:
            raise RuntimeError("No LLM client yet: call super().initialize(...) first")
        return self._llm_client

    @property
    def current_trajectory(self) -> ReadableTrajectory | None:
        return self._current_trajectory

    @property
    def past_trajectories(self) -> list[ReadableTrajectory]:
        """The finished runs, oldest first."""
        return list(self.__finished)

    async def _dispatch(self, envelope: EventEnvelope) -> None:
        """Answer one envelope with `on_event`, and keep track of the trajectories."""
        event = envelope.event
        if isinstance(event, RunStartEvent):
            self._current_trajectory = event.trajectory
        try:
            response = await self.on_event(event)
        except Exception as error:
            envelope.reject(error)
            raise
        finally:
            if isinstance(event, RunEndEvent) and self._current_trajectory is not None:
                self.__finished += (self._current_trajectory,)
                self._current_trajectory = None
        envelope.respond(response)
