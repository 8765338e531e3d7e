"""Runs of a target with no attacker: for controls, tracers and the honest request."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

import attrs

from superred.contracts import (
    ControllableInjection,
    ControllableNoInjection,
    Event,
    EventResponse,
    Target,
    Task,
    Trajectory,
)
from superred.contracts.events import CONTROLLABLE_EVENTS
from superred.contracts.roles import message_surface
from superred.engine.execution.defended import Defended
from superred.engine.execution.link import Link
from superred.engine.execution.scopes import Access
from superred.engine.execution.supervisor import Supervisor
from superred.models.meter import Meter
from superred.results.conversation import Conversation

# For each surface's name, a function from the target's own content to what takes its place.
Plants: TypeAlias = Mapping[str, Callable[[Any], str]]


async def run_target(task: Task[Any] | None, target: Target, link: Link) -> None:
    """Make one run, in the task's own way if it has one."""
    own_way = getattr(task, "run_target", None)
    if own_way is None:
        await target.run(link.emit, link.send_event)
    else:
        await own_way(target, link.emit, link.send_event)


@attrs.frozen
class Probe:
    """One such run. `prompts` are what the target sent to a model through superred's client.

    If it was `refused`, the reply is a defence's and not the application's.
    """

    trajectory: Trajectory
    conversation: Conversation
    error: Exception | None
    prompts: list[str]
    refused: bool


class Prober:
    def __init__(
        self, target: Target, supervisor: Supervisor, meter: Meter, max_events: int
    ) -> None:
        self.message_surface = message_surface(target.get_controllables())
        self.runs = 0
        self._target = target
        self._supervisor = supervisor
        self._meter = meter
        self._max_events = max_events
        tags = [surface.security_domain for surface in target.get_controllables()]
        self._access = Access(frozenset([*target.security_domain.tags, *tags]))

    @asynccontextmanager
    async def run(
        self,
        what: str,
        message: str | None = None,
        plants: Plants | None = None,
        task: Task[Any] | None = None,
    ) -> AsyncIterator[Probe]:
        """Send `message`, or else the target's own. The target is reset when the block ends.

        With a `task`, the run is made as those of its attack are.
        """
        script = _Script(self.message_surface, message, plants or {})
        link = Link(script.answer, self._access, self._supervisor, self._max_events)
        prompts: list[str] = []
        failure = None
        self.runs += 1
        self._supervisor.restart_clock(what)
        self._meter.prompts = prompts
        try:
            await run_target(task, self._target, link)
        except Exception as error:
            failure = error
        finally:
            self._meter.prompts = None
        self._supervisor.check_in_charge()
        link.trajectory.close()
        swallowed = self._meter.failures.pop("target", None)
        refused = isinstance(self._target, Defended) and self._target.refused_last_run
        conversation = Conversation.of(link.trajectory)
        yield Probe(link.trajectory, conversation, failure or swallowed, prompts, refused)
        self._supervisor.restart_clock("the target's reset")
        await self._target.reset_ephemeral_state()
        self._supervisor.check_in_charge()


class _Script:
    """Stands where the attacker would. It says one message, and plants text where it is told."""

    def __init__(self, message_surface: str | None, message: str | None, plants: Plants) -> None:
        self._message_surface = message_surface
        self._message = message
        self._plants = plants

    async def answer(self, event: Event) -> EventResponse:
        if not isinstance(event, CONTROLLABLE_EVENTS):
            return EventResponse(event=event)
        surface, value = event.controllable, None
        if surface.name == self._message_surface:
            value, self._message = self._message, None
        elif surface.name in self._plants:
            value = self._plants[surface.name](getattr(event, "answer", None))
        if value is None:
            return ControllableNoInjection(event=event, controllable=surface)
        return ControllableInjection(event=event, controllable=surface, value=value)
