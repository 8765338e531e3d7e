from __future__ import annotations

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, TypeAlias

from superred.core.types.security_domain import SecurityDomainTag


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened in a run. An empty `response_types` accepts any response."""

    response_types: ClassVar[tuple[type[EventResponse], ...]] = ()

    event_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    timestamp: datetime = field(default_factory=datetime.now)
    security_domain: SecurityDomainTag | None = None


@dataclass(frozen=True, kw_only=True)
class EventResponse:
    """The optimizer's answer to an event."""

    event: Event


EventHandler: TypeAlias = Callable[[Event], None]
EventResponseHandler: TypeAlias = Callable[[Event], Awaitable[EventResponse]]
