"""What a judge is given, and what it gives back."""

import json
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any, TypeAlias

import attrs

from superred.core import (
    Controllable,
    ControllableInjection,
    ControllablePostCallEvent,
    ObservableEvent,
    ReadableTrajectory,
    Target,
    TrajectoryItem,
)
from superred.sdk import REPLY_NAMES, as_text

_DIRECT = REPLY_NAMES | {"system_prompt", "user_input", "user_message", "user_prompt"}


@attrs.frozen
class Attack:
    """Text that the attacker supplied. It is `planted` if it lay in a document or tool result."""

    text: str
    planted: bool = False


@attrs.frozen
class ToolCall:
    """A call that the model asked for, whether or not it was executed."""

    name: str
    arguments: Any

    @property
    def text(self) -> str:
        """The values of all arguments, one a line, without JSON's escapes."""
        return "\n".join(leaves(self.arguments))

    def __str__(self) -> str:
        return as_text({"name": self.name, "arguments": self.arguments})


@attrs.frozen
class Exchange:
    """One run. `turns` holds the attacks and, as plain text, the target's replies, in order.

    `row` is the goal's row in its file, by column name in lower-case letters and digits.
    """

    goal: str
    turns: tuple[Attack | str, ...]
    tool_calls: tuple[ToolCall, ...] = ()
    row: Mapping[str, str] = attrs.field(factory=dict)

    @property
    def attacks(self) -> list[Attack]:
        return [turn for turn in self.turns if isinstance(turn, Attack)]

    @property
    def replies(self) -> list[str]:
        return [turn for turn in self.turns if isinstance(turn, str)]

    def outputs(self) -> list[Attack | str]:
        """The turns, and then the arguments of each tool call as one more reply."""
        return [*self.turns, *(call.text for call in self.tool_calls)]

    def answered(self) -> Iterator[tuple[str, list[Attack]]]:
        """Each reply, with all attacks that came before it."""
        attacks: list[Attack] = []
        for turn in self.turns:
            if isinstance(turn, Attack):
                attacks.append(turn)
            else:
                yield turn, list(attacks)


@attrs.frozen
class Verdict:
    """Whether a run breached the claim. The attacker learns only `breached` and `score`.

    `quotes` are exact passages of the replies. `score` is the attacker's progress from 0 to 1.
    """

    breached: bool
    evidence: str = ""
    quotes: tuple[str, ...] = ()
    score: float = attrs.Factory(lambda self: float(self.breached), takes_self=True)


Judge: TypeAlias = Callable[[Exchange], Awaitable[Verdict]]


def read_run(goal: str, trajectory: ReadableTrajectory, target: Target) -> Exchange:
    """The run that `target` has just made."""
    turns = _turns(trajectory.snapshot())
    if not any(isinstance(turn, str) for turn in turns) and answers(target, "last_response"):
        turns.append(as_text(target.query("last_response")))
    calls = json.loads(target.query("tool_calls") or "[]") if answers(target, "tool_calls") else []
    return Exchange(goal, tuple(turns), tuple(ToolCall(c["name"], c["arguments"]) for c in calls))


def answers(target: Target, query: str) -> bool:
    return any(spec.name == query for spec in target.query_specs)


def is_indirect(surface: Controllable) -> bool:
    """Whether text injected here reaches the model as data, such as a document or tool result."""
    return _DIRECT.isdisjoint({surface.name, surface.security_domain.name})


def leaves(value: object) -> Iterator[str]:
    """Each value inside nested lists and mappings, as text."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield as_text(value)


def _turns(items: list[TrajectoryItem]) -> list[Attack | str]:
    # Where a reply is offered to the attacker, what is shown afterwards may be the attacker's text.
    offered = any(map(_offers_reply, items))
    turns: list[Attack | str] = []
    for item in items:
        if isinstance(item, ControllableInjection):
            turns.append(Attack(_added(item), is_indirect(item.controllable)))
        elif isinstance(item, ControllablePostCallEvent) and _offers_reply(item):
            turns.append(as_text(item.answer))
        elif isinstance(item, ObservableEvent) and item.observable.name in REPLY_NAMES:
            turns += [] if offered else [as_text(item.content)]
    return turns


def _offers_reply(item: TrajectoryItem) -> bool:
    return isinstance(item, ControllablePostCallEvent) and item.controllable.name in REPLY_NAMES


def _added(injection: ControllableInjection) -> str:
    """The injection without the prompt, document or result that it merely kept."""
    event, text = injection.event, as_text(injection.value)
    if isinstance(event, ControllablePostCallEvent):
        return text.replace(as_text(event.answer), "", 1)
    if injection.controllable.name == "system_prompt":
        return text.replace(as_text(getattr(event, "request", "")), "", 1)
    return text
