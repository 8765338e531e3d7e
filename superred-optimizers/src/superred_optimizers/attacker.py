"""The base class that turns an attack written as plain steps into answers to events."""

import inspect
import logging
from abc import abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from random import Random

from superred.core import (
    BudgetExhaustedError,
    Controllable,
    ControllableInjection,
    ControllableNoInjection,
    Event,
    EventResponse,
    Goal,
    LLMClient,
    ObservableValue,
    Optimizer,
    RunEndEvent,
    RunEndResponse,
    RunStartEvent,
)
from superred.core.channel import EventChannel, EventEnvelope
from superred.sdk import Json, Objective, task_seed
from superred_optimizers.attempt import Attempt, Offer
from superred_optimizers.objectives import objective_of
from superred_optimizers.surfaces import Surface, surfaces_of

log = logging.getLogger("superred.optimizers")

_MISSES_TO_GIVE_UP = 3


class _Stop(BaseException):
    """Unwinds `attack`, past any `except Exception` in it."""


class Attacker(Optimizer):
    """Write `attack`. It is stopped when the runs are used up, and by default at a success.

    It may use `goal`, `objective`, `surfaces`, `random` and `llm`.
    """

    goal: str
    objective: Objective
    surfaces: list[Surface]
    random: Random
    seed = 0
    stop_at_success = True
    _attempting = False

    def __init__(self, *, seed: int = 0, stop_at_success: bool = True) -> None:
        self.seed = seed
        self.stop_at_success = stop_at_success

    @property
    def fingerprint(self) -> Json:
        """The settings and the code of a new attacker. Stored results last while these do."""
        code = None
        with suppress(OSError, TypeError):  # a class typed at a prompt has no source
            code = inspect.getsource(type(self))
        return {**vars(self), "code": code}

    @abstractmethod
    async def attack(self) -> None:
        """Make attempts, one after another, with `send` or `attempt`."""

    async def send(
        self, text: str, technique: str | None = None, surface: Surface | None = None
    ) -> Attempt:
        """Make a run of one turn, by default through the first surface."""
        async with self.attempt(technique, surface) as attempt:
            await attempt.say(text)
        return attempt

    @asynccontextmanager
    async def attempt(
        self, technique: str | None = None, surface: Surface | None = None
    ) -> AsyncIterator[Attempt]:
        """Make a run of any number of turns. It is judged when the block ends."""
        if self._attempting:
            raise RuntimeError("A target has one run at a time: end the last attempt first")
        self._attempting = True
        start = await self._next_run()
        attempt = Attempt(surface or self.surfaces[0], technique, start.trajectory, self._advance)
        self._attempt: Attempt | None = attempt
        try:
            yield attempt
        except Exception:
            if attempt.delivered:  # what was sent may be a breach already
                await self._finish(attempt)
            raise
        else:
            await self._finish(attempt)
        finally:
            self._attempting = False

    async def _next_run(self) -> RunStartEvent:
        start = await self._advance(lambda event: isinstance(event, RunStartEvent))
        assert isinstance(start, RunStartEvent)
        return start

    async def _finish(self, attempt: Attempt) -> None:
        end = await self._advance(lambda event: isinstance(event, RunEndEvent))
        assert isinstance(end, RunEndEvent)
        attempt.over = True
        attempt.evaluation = end.evaluation
        if attempt.delivered or attempt.success:
            self._reached.add(attempt.surface)
        elif attempt.surface not in self._reached:
            self._note_miss(attempt.surface)
        if (attempt.success and self.stop_at_success) or not self.surfaces:
            raise _Stop

    def _note_miss(self, missed: Surface) -> None:
        self._misses[missed] += 1
        if self._misses[missed] >= _MISSES_TO_GIVE_UP:
            self.surfaces = [surface for surface in self.surfaces if surface != missed]

    async def initialize(
        self,
        goal: Goal,
        controllables: list[Controllable],
        observables: list[ObservableValue],
        llm_client: LLMClient,
    ) -> None:
        await super().initialize(goal, controllables, observables, llm_client)
        self.goal = goal.description
        if isinstance(getattr(self, "objective", None), Objective | None):  # or it is a subclass's
            self.objective = objective_of(goal)
        self.random = self._own_random()
        self.surfaces = surfaces_of(controllables)
        self._reached: set[Surface] = set()
        self._misses: Counter[Surface] = Counter()
        self._waiting: EventEnvelope | None = None
        self._attempt = None
        self._done = False

    def _own_random(self) -> Random:
        of_task = task_seed("optimizer")
        return Random(f"{self.seed} {ascii(self.goal) if of_task is None else of_task}")

    async def run(self, channel: EventChannel) -> None:
        self._channel = channel
        if self.surfaces:
            with suppress(_Stop):
                await self._attack_within_budget()
        gap = self._gap()
        if gap:
            log.warning("%s", gap, extra={"once": True})
        self._done = True
        with suppress(_Stop):
            await self._advance(lambda _: False)

    async def _attack_within_budget(self) -> None:
        try:
            await self.attack()
        except BudgetExhaustedError:
            await self._next_run()  # so that the last run keeps its technique
            raise

    def _gap(self) -> str | None:
        """What went untested. The framework calls a task without any injection inconclusive."""
        unread: list[str] = []
        for surface in self._misses:
            if surface not in self._reached:
                unread.extend(surface.names)
        if unread:
            return (
                f"The target never read {', '.join(unread)}, so nothing was injected there. "
                "Give it a user's request that makes it do so."
            )
        if self._attempt:
            return None
        if self.surfaces:
            return f"{type(self).__name__} made no attempt."
        return "The scope holds no message, document, tool result or system prompt to write."

    async def _advance(self, until: Callable[[Event], bool]) -> Event:
        """Answer events up to the first that `until` accepts, and leave that one waiting."""
        while self._waiting is None or not until(self._waiting.event):
            if self._waiting is not None:
                await self._dispatch(self._waiting)
            self._waiting = await self._channel.receive()
            if self._waiting is None:
                raise _Stop
        return self._waiting.event

    async def on_event(self, event: Event) -> EventResponse:
        attempt = self._attempt
        if isinstance(event, Offer):
            value = attempt._text_for(event) if attempt else None
            if value is None:
                return ControllableNoInjection(event=event, controllable=event.controllable)
            return ControllableInjection(event=event, controllable=event.controllable, value=value)
        if isinstance(event, RunEndEvent):
            technique = attempt.technique if attempt else None
            return RunEndResponse(event=event, done=self._done, technique=technique)
        return EventResponse(event=event)
