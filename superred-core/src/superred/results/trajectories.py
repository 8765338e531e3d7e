"""Turns a stored trajectory back into events and responses."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from superred.contracts import (
    Controllable,
    ControllableInjection,
    ControllableNoInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    Event,
    EventResponse,
    Observable,
    ObservableEvent,
    RunEndEvent,
    Trajectory,
    TrajectoryItem,
)
from superred.contracts.events import CONTROLLABLE_EVENTS, Offer
from superred.contracts.serialize import Json
from superred.results.documents import evaluation_from, tag_named


class StoredTrajectory(Trajectory):
    """A closed trajectory. An event of a class that the core does not know is a plain `Event`."""

    def __init__(self, documents: Iterable[Json], parents: Mapping[str, str | None]) -> None:
        super().__init__()
        self._hidden: set[int] = set()
        reader = _ItemReader(parents)
        for document in documents:
            item = reader.read(document)
            self._items.append(item)
            if document.get("hidden"):
                self._hidden.add(id(item))
        self.close()

    def hides(self, item: TrajectoryItem) -> bool:
        return id(item) in self._hidden


class _ItemReader:
    def __init__(self, parents: Mapping[str, str | None]) -> None:
        self._parents = parents
        self._events: dict[str, Event] = {}
        self._latest = Event()
        self._latest_offers: dict[str, Offer] = {}

    def read(self, document: Json) -> TrajectoryItem:
        if document["kind"] == "response":
            return self._response(document)
        event = self._event(document)
        self._events[event.event_id] = event
        self._latest = event
        if isinstance(event, CONTROLLABLE_EVENTS):
            self._latest_offers[event.controllable.name] = event
        return event

    def _event(self, document: Json) -> Event:
        """It goes by the fields, since a target may send its own subclass of an event."""
        common: Json = {
            "event_id": document["event_id"],
            "timestamp": datetime.fromisoformat(document["timestamp"]),
            "security_domain": self._tag(document["security_domain"]),
        }
        if isinstance(document.get("controllable"), dict) and "request" in document:
            common["controllable"] = self._surface(Controllable, document["controllable"])
            common["request"] = document["request"]
            if "answer" in document:
                return ControllablePostCallEvent(answer=document["answer"], **common)
            return ControllablePreCallEvent(**common)
        if isinstance(document.get("observable"), dict) and "content" in document:
            observable = self._surface(Observable, document["observable"])
            return ObservableEvent(observable=observable, content=document["content"], **common)
        if document["type"] == "RunEndEvent":
            stored = document.get("evaluation")
            evaluation = evaluation_from(stored, self._parents) if stored else None
            return RunEndEvent(evaluation=evaluation, **common)
        return Event(**common)

    def _response(self, document: Json) -> EventResponse:
        event = self._events.get(document.get("event_id", ""))
        if event is None:  # 0.3.0 did not store which event a response answers
            event = self._latest_offers.get(document.get("controllable", ""), self._latest)
        if not isinstance(event, CONTROLLABLE_EVENTS) or "controllable" not in document:
            return EventResponse(event=event)
        surface = event.controllable
        if "value" in document:
            return ControllableInjection(event=event, controllable=surface, value=document["value"])
        return ControllableNoInjection(event=event, controllable=surface)

    def _surface(self, kind: type[Any], document: Json) -> Any:
        fields = {name: document[name] for name in kind.__dataclass_fields__ if name in document}
        return kind(**fields | {"security_domain": self._tag(document["security_domain"])})

    def _tag(self, name: str | None) -> Any:
        return None if name is None else tag_named(name, self._parents)
