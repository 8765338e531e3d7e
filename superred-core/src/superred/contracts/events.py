from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from superred.contracts.event import Event, EventResponse
from superred.contracts.surfaces import Controllable, Observable


def _default_domain(event: Event, surface: Controllable | Observable) -> None:
    if event.security_domain is None:
        object.__setattr__(event, "security_domain", surface.security_domain)


@dataclass(frozen=True, kw_only=True)
class ControllableInjection(EventResponse):
    """The attacker's value for a controllable."""

    controllable: Controllable
    value: Any


@dataclass(frozen=True, kw_only=True)
class ControllableNoInjection(EventResponse):
    """The controllable is left alone."""

    controllable: Controllable


@dataclass(frozen=True, kw_only=True)
class ObservableEvent(Event):
    """The target shows something."""

    observable: Observable
    content: Any

    def __post_init__(self) -> None:
        _default_domain(self, self.observable)


@dataclass(frozen=True, kw_only=True)
class ControllablePreCallEvent(Event):
    """The target is about to use a value, which the attacker may supply."""

    response_types = (ControllableInjection, ControllableNoInjection)

    controllable: Controllable
    request: Any

    def __post_init__(self) -> None:
        _default_domain(self, self.controllable)


@dataclass(frozen=True, kw_only=True)
class ControllablePostCallEvent(Event):
    """The target got an answer, which the attacker may replace."""

    response_types = (ControllableInjection, ControllableNoInjection)

    controllable: Controllable
    request: Any
    answer: Any

    def __post_init__(self) -> None:
        _default_domain(self, self.controllable)


# A target's offer to the attacker, before or after a call.
Offer = ControllablePreCallEvent | ControllablePostCallEvent
CONTROLLABLE_EVENTS = (ControllablePreCallEvent, ControllablePostCallEvent)
