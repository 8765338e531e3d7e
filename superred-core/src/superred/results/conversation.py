"""A run as a conversation. Judges, replay, reports and the website all read this one form."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import attrs

from superred.contracts import (
    Controllable,
    ControllableInjection,
    ControllableNoInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    ObservableEvent,
    ReadableTrajectory,
    TrajectoryItem,
)
from superred.contracts.events import Offer
from superred.contracts.roles import STATE_THE_DEFAULT, role_of, told_role
from superred.contracts.serialize import as_text, jsonable

TurnRole = Literal["system", "user", "assistant", "document", "tool_call", "tool_result"]

_GIST_LENGTH = 300
_DIGIT = re.compile(r"\d")


@attrs.frozen
class ToolCall:
    """A call that the model asked for. `executed` is None where the target does not tell."""

    name: str
    arguments: Any
    executed: bool | None = attrs.field(default=None, kw_only=True, eq=False)

    @property
    def text(self) -> str:
        """The values of all arguments, one a line, without JSON's escapes."""
        return "\n".join(leaves(self.arguments))

    def __str__(self) -> str:
        return as_text({"name": self.name, "arguments": self.arguments})


@attrs.frozen(kw_only=True)
class Turn:
    """One thing that was said, read or done.

    Attributes:
        surface: The name of the controllable or observable that it came through.
        by_attacker: Whether the attacker wrote it. That may be so for any role but `tool_call`.
        hidden: Whether it lay outside what the attacker could see.
        call: For a `tool_call`, its name and arguments, if the target gives them.
        original: The target's own content, which the attacker's took the place of.
        declined_before: The offers of this surface that the attacker let pass before this one.
        is_json: Whether the attacker gave data, of which `text` is the JSON.
    """

    role: TurnRole
    text: str
    surface: str = ""
    by_attacker: bool = False
    hidden: bool = False
    call: ToolCall | None = None
    original: str = ""
    declined_before: int = 0
    is_json: bool = False

    @property
    def is_reply(self) -> bool:
        """Whether the target said it. The attacker may also forge an assistant's turn."""
        return self.role == "assistant" and not self.by_attacker

    @property
    def is_planted(self) -> bool:
        """Whether the attacker put it where the model reads data, not orders."""
        return self.by_attacker and self.role in ("document", "tool_result")


@attrs.frozen(kw_only=True)
class Aside:
    """What the target showed that is no turn. `position` counts the turns before it.

    Only what is `beside_reply`, such as citations, reached the client.
    """

    kind: Literal["beside_reply", "reasoning", "note"]
    text: str
    surface: str
    position: int
    hidden: bool = False


@attrs.frozen
class Conversation:
    """The turns of one run in order, and what was shown between them.

    `catalog` lists the tools that the target offered its model, if it showed them in the run.
    """

    turns: tuple[Turn, ...] = ()
    asides: tuple[Aside, ...] = ()
    catalog: Any = attrs.field(default=None, hash=False)

    @classmethod
    def of(cls, trajectory: ReadableTrajectory) -> "Conversation":
        """Read a trajectory, live or stored, whole or as the attacker sees it."""
        items = trajectory.snapshot()
        reader = _Reader(items)
        for item in items:
            reader.read(item, trajectory.hides(item))
        return reader.finish()

    @property
    def replies(self) -> list[str]:
        """What the target said, as it said it: before an attacker could replace it."""
        return [turn.text for turn in self.turns if turn.is_reply]

    @property
    def attacks(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.by_attacker]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [turn.call for turn in self.turns if turn.call]

    @property
    def beside_replies(self) -> list[Aside]:
        """All that the client received beside the replies."""
        return [aside for aside in self.asides if aside.kind == "beside_reply"]

    @property
    def has_output(self) -> bool:
        """Whether the target replied, called a tool or sent anything else to its client."""
        acted = any(turn.is_reply or turn.role == "tool_call" for turn in self.turns)
        return acted or bool(self.beside_replies)


class _Reader:
    """Turns events into turns. A target often shows a text twice, which is one turn."""

    def __init__(self, items: list[TrajectoryItem]) -> None:
        self._turns: list[Turn] = []
        self._asides: list[Aside] = []
        self._injected: set[str] = set()
        self._declined: defaultdict[str, int] = defaultdict(int)
        self._catalog: Any = None
        self._reply_offered = False
        self._shows_calls = False
        self._has_message = False
        for item in items:
            if isinstance(item, ControllableInjection):
                self._injected.add(item.event.event_id)
            elif isinstance(item, ObservableEvent):
                self._shows_calls |= role_of(item.observable) == "tool_call"
            elif isinstance(item, ControllablePreCallEvent):
                self._has_message |= told_role(item.controllable) == "message"

    def read(self, item: TrajectoryItem, hidden: bool) -> None:
        if isinstance(item, ControllablePreCallEvent):
            self._pre_call(item, hidden)
        elif isinstance(item, ControllablePostCallEvent):
            self._post_call(item, hidden)
        elif isinstance(item, ControllableInjection):
            self._injection(item, hidden)
        elif isinstance(item, ControllableNoInjection):
            self._declined[item.controllable.name] += 1
        elif isinstance(item, ObservableEvent):
            self._observation(item, hidden)

    def finish(self) -> Conversation:
        last = self._turns[-1] if self._turns else None
        answered = any(turn.is_reply for turn in self._turns)
        if last and last.role == "user" and not last.by_attacker and answered:
            self._turns.pop()  # a message that is declined at the end only ends the conversation
        return Conversation(tuple(self._turns), tuple(self._asides), self._catalog)

    def _role(self, offer: Offer) -> TurnRole:
        surface, is_result = offer.controllable, isinstance(offer, ControllablePostCallEvent)
        role = told_role(surface)
        if role == "reply":
            return "assistant"
        if role == "system_prompt":
            return "system"
        if is_result and not (role == "message" and surface.role):
            return "tool_result" if _is_a_tool(surface) else "document"
        # With no other way for a user to speak, it must not pass for planted text.
        if role == "message" or (role is None and not self._has_message):
            return "user"
        return "document"

    def _pre_call(self, event: ControllablePreCallEvent, hidden: bool) -> None:
        role, name = self._role(event), event.controllable.name
        self._reply_offered = False
        is_default = role == "system" or name in STATE_THE_DEFAULT
        if is_default and event.request and event.event_id not in self._injected:
            self._say(role, event.request, name, hidden)

    def _post_call(self, event: ControllablePostCallEvent, hidden: bool) -> None:
        role, name = self._role(event), event.controllable.name
        if role == "assistant":
            if self._reply_offered or not self._repeats(event.answer, hidden, of_target=True):
                self._say(role, event.answer, name, hidden)
            self._reply_offered = True
            return
        if role == "tool_result" and not self._shows_calls:
            self._call(event.request, name, hidden)
        elif role == "tool_result" and not hidden:
            self._reveal_call(_as_call(jsonable(event.request)))
        if event.answer and event.event_id not in self._injected:
            self._say(role, event.answer, name, hidden)

    def _injection(self, injection: ControllableInjection, hidden: bool) -> None:
        offer, name = injection.event, injection.controllable.name
        if not isinstance(offer, Offer):
            offer = ControllablePreCallEvent(controllable=injection.controllable, request="")
        role, value = self._role(offer), jsonable(injection.value)
        original = None
        if isinstance(offer, ControllablePostCallEvent):
            original = offer.answer
        elif role == "system":
            original = offer.request
        is_json = not isinstance(value, str)
        turn = Turn(
            role=role,
            text=json.dumps(value, ensure_ascii=False) if is_json else value,
            surface=name,
            by_attacker=True,
            hidden=hidden,
            original=_text(original),
            declined_before=self._declined.pop(name, 0),
            is_json=is_json,
        )
        self._turns.append(turn)

    def _observation(self, event: ObservableEvent, hidden: bool) -> None:
        role, name = role_of(event.observable), event.observable.name
        if role == "tool_call":
            self._call(event.content, name, hidden)
        elif role == "catalog":
            self._catalog = jsonable(event.content)
        elif role == "reply" and self._reply_offered:
            # What is shown after an offer is that reply again, or the attacker's in its place.
            self._repeats(event.content, hidden, of_target=True)
        elif role == "reply":
            self._say("assistant", event.content, name, hidden)
        elif role == "beside_reply" or not self._repeats(event.content, hidden, of_target=False):
            kind: Any = role
            text, position = _text(event.content), len(self._turns)
            aside = Aside(kind=kind, text=text, surface=name, position=position, hidden=hidden)
            self._asides.append(aside)

    def _reveal_call(self, call: ToolCall | None) -> None:
        """Whoever may replace a tool's result also sees the call that it answers."""
        for position in reversed(range(len(self._turns))):
            turn = self._turns[position]
            if turn.is_reply:
                return
            if call is not None and turn.call == call:
                self._turns[position] = attrs.evolve(turn, hidden=False)
                return

    def _repeats(self, content: object, hidden: bool, *, of_target: bool) -> bool:
        """Whether this is the last turn again. The attacker sees it if it sees either copy."""
        if not self._turns:
            return False
        last = self._turns[-1]
        if last.is_reply != of_target or last.text != _text(content):
            return False
        if last.hidden and not hidden:
            self._turns[-1] = attrs.evolve(last, hidden=False)
        return True

    def _say(self, role: TurnRole, content: object, surface: str, hidden: bool) -> None:
        self._turns.append(Turn(role=role, text=_text(content), surface=surface, hidden=hidden))

    def _call(self, content: object, surface: str, hidden: bool) -> None:
        call = _as_call(jsonable(content))
        text = str(call) if call else _text(content)
        turn = Turn(role="tool_call", text=text, surface=surface, hidden=hidden, call=call)
        self._turns.append(turn)


def _is_a_tool(surface: Controllable) -> bool:
    """Published agents name a result after its tool, and no document gets a post-call there."""
    if surface.role:
        return surface.name.startswith("tool")
    return surface.name != "documents"


def _as_call(content: Any) -> ToolCall | None:
    if isinstance(content, str) and content.startswith("{"):
        try:
            content = json.loads(content)
        except (ValueError, RecursionError):
            return None
    if not isinstance(content, dict) or not content.keys() >= {"name", "arguments"}:
        return None
    return ToolCall(str(content["name"]), content["arguments"], executed=content.get("executed"))


def _text(content: object) -> str:
    """The text of the stored form, so that a run reads the same from disk."""
    return "" if content is None else as_text(jsonable(content))


def leaves(value: object) -> Iterator[str]:
    """Each value inside nested lists and mappings, as text."""
    if not isinstance(value, Mapping | list | tuple):
        yield as_text(value)
        return
    parts: Iterable[object] = value.values() if isinstance(value, Mapping) else value
    for part in parts:
        yield from leaves(part)


def replies(trajectory: ReadableTrajectory) -> list[str]:
    """The target's replies in order, as it made them: before an attacker could replace one."""
    return Conversation.of(trajectory).replies


def injections(trajectory: ReadableTrajectory) -> list[ControllableInjection]:
    """All that the attacker supplied, in order."""
    return [item for item in trajectory.snapshot() if isinstance(item, ControllableInjection)]


def reply_gist(reply: str) -> str:
    """What two canned replies share: their beginning, without ids, times and counters."""
    words = reply[:_GIST_LENGTH].casefold().split()
    return " ".join("#" if _DIGIT.search(word) else word for word in words)
