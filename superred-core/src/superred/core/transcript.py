"""Reads a run as a conversation, by the naming conventions of chat and agent targets."""

import json

from superred.core.serialize import jsonable
from superred.core.types import (
    ControllableInjection,
    ControllablePostCallEvent,
    ObservableEvent,
    ReadableTrajectory,
)

REPLY_NAMES = frozenset({"response", "model_response", "assistant_response"})


def injections(trajectory: ReadableTrajectory) -> list[ControllableInjection]:
    """All that the attacker supplied, in order."""
    return [item for item in trajectory.snapshot() if isinstance(item, ControllableInjection)]


def replies(trajectory: ReadableTrajectory) -> list[str]:
    """The target's replies in order, as it made them: before an attacker could replace one."""
    items = trajectory.snapshot()
    offered = [
        item.answer
        for item in items
        if isinstance(item, ControllablePostCallEvent) and item.controllable.name in REPLY_NAMES
    ]
    shown = [
        item.content
        for item in items
        if isinstance(item, ObservableEvent) and item.observable.name in REPLY_NAMES
    ]
    return [as_text(reply) for reply in offered or shown]


def has_acted(trajectory: ReadableTrajectory) -> bool:
    """Whether the target replied or called a tool. Documents are fetched before its model runs."""
    return bool(replies(trajectory)) or any(
        isinstance(item, ControllablePostCallEvent) and item.controllable.name != "documents"
        for item in trajectory.snapshot()
    )


def as_text(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(jsonable(content), ensure_ascii=False)
