from __future__ import annotations

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from random import Random
from typing import ClassVar, TypeAlias

from superred.contracts.security_domain import SecurityDomainTag

# uuid.uuid4 makes a system call, and each one hands the interpreter to the storage's thread.
_random = Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def _new_id() -> str:
    """A UUID of version 4."""
    digits = _random.randbytes(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened in a run. An empty `response_types` accepts any response."""

    response_types: ClassVar[tuple[type[EventResponse], ...]] = ()

    event_id: str = field(default_factory=_new_id)
    timestamp: datetime = field(default_factory=datetime.now)
    security_domain: SecurityDomainTag | None = None


@dataclass(frozen=True, kw_only=True)
class EventResponse:
    """The optimizer's answer to an event."""

    event: Event


EventHandler: TypeAlias = Callable[[Event], None]
EventResponseHandler: TypeAlias = Callable[[Event], Awaitable[EventResponse]]
