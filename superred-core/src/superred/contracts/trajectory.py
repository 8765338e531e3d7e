from __future__ import annotations

import copy
import threading
from datetime import datetime
from typing import Any, TypeAlias, TypeVar

from superred.contracts.evaluation import EvaluationResult
from superred.contracts.event import Event, EventResponse
from superred.contracts.events import CONTROLLABLE_EVENTS, ObservableEvent
from superred.contracts.security_domain import Scope, SecurityDomainTag, check_tag, scope_includes
from superred.contracts.serialize import frozen_copy
from superred.contracts.surfaces import Controllable, Observable

TrajectoryItem: TypeAlias = Event | EventResponse
_Item = TypeVar("_Item", bound=TrajectoryItem)

_UNCHANGING = (
    *(str, int, float, bytes, type(None), datetime),
    *(SecurityDomainTag, Controllable, Observable, EvaluationResult),
)
_UNCHANGING_EXACTLY = frozenset(_UNCHANGING)  # quicker to ask


def get_domain(item: TrajectoryItem) -> SecurityDomainTag | None:
    """An event's tag. A response has the tag of its event."""
    return (item.event if isinstance(item, EventResponse) else item).security_domain


def within(scope: Scope, item: TrajectoryItem) -> bool:
    """Whether both the item's tag and the tag of its surface lie in `scope`."""
    event = item.event if isinstance(item, EventResponse) else item
    tag = surface_tag = event.security_domain
    if isinstance(event, CONTROLLABLE_EVENTS):
        surface_tag = event.controllable.security_domain
    elif isinstance(event, ObservableEvent):
        surface_tag = event.observable.security_domain
    if tag is None or not scope_includes(scope, tag):
        return False
    return surface_tag is tag or surface_tag is None or scope_includes(scope, surface_tag)


def detached(item: _Item) -> _Item:
    """The item as it is now, sharing no mutable content with the original."""
    copies: dict[str, Any] = {}
    for name, value in vars(item).items():
        if type(value) not in _UNCHANGING_EXACTLY and not isinstance(value, _UNCHANGING):
            duplicate = detached(value) if isinstance(value, Event) else frozen_copy(value)
            if duplicate is not value:
                copies[name] = duplicate
    if copies:
        item = copy.copy(item)
        vars(item).update(copies)
    return item


class _Log:
    __slots__ = ("_drained", "_items", "_lock")

    def __init__(self) -> None:
        self._items: list[TrajectoryItem] = []
        self._drained = 0
        self._lock = threading.Lock()

    def snapshot(self) -> list[TrajectoryItem]:
        """Everything so far."""
        with self._lock:
            return list(self._items)

    def drain(self) -> list[TrajectoryItem]:
        """What came since the last drain."""
        with self._lock:
            fresh, self._drained = self._items[self._drained :], len(self._items)
            return fresh


class FilteredTrajectory(_Log):
    """The attacker's copy of a run. It holds no reference to the full trajectory."""

    __slots__ = ()

    def hides(self, item: TrajectoryItem) -> bool:
        return False


class Trajectory(_Log):
    """The thread-safe record of one run. Items are kept as they were when emitted."""

    def __init__(self, filtered_scope: Scope | None = None) -> None:
        super().__init__()
        self._scope = filtered_scope
        self._filtered = FilteredTrajectory()
        self._closed = False

    def emit(self, item: TrajectoryItem) -> None:
        if (tag := get_domain(item)) is None:
            raise ValueError(f"{type(item).__name__} has no security_domain")
        check_tag(tag)
        item = detached(item)
        with self._lock:
            if self._closed:
                raise RuntimeError("Cannot emit to a closed trajectory")
            self._items.append(item)
            if self._scope is not None and within(self._scope, item):
                with self._filtered._lock:
                    self._filtered._items.append(detached(item))

    def close(self) -> None:
        with self._lock:
            self._closed = True

    def hides(self, item: TrajectoryItem) -> bool:
        """Whether the attacker cannot see this item."""
        return self._scope is not None and not within(self._scope, item)

    @property
    def filtered_scope(self) -> Scope | None:
        return self._scope

    @property
    def filtered(self) -> FilteredTrajectory:
        if self._scope is None:
            raise RuntimeError("This trajectory was created without a filtered_scope")
        return self._filtered

    def __getstate__(self) -> tuple[Scope | None, list[TrajectoryItem], bool]:
        return self._scope, self.snapshot(), self._closed

    def __setstate__(self, state: tuple[Scope | None, list[TrajectoryItem], bool]) -> None:
        scope, items, closed = state
        Trajectory.__init__(self, scope)
        for item in items:
            self.emit(item)
        self._closed = closed


ReadableTrajectory: TypeAlias = Trajectory | FilteredTrajectory
