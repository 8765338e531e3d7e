"""What a judge is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any, TypeAlias

import attrs

from superred.results import Conversation, ToolCall, Turn


@attrs.frozen
class Attack:
    """Text that the attacker supplied. It is `planted` if it lay in a document or tool result."""

    text: str
    planted: bool = False

    @classmethod
    def of(cls, turn: Turn) -> "Attack":
        """The attacker's turn without the prompt, document or result that it merely kept."""
        return cls(turn.text.replace(turn.original, "", 1), turn.is_planted)


def _as_conversation(exchange: "Exchange") -> Conversation:
    """For an exchange that is written by hand."""
    turns = []
    for turn in exchange.turns:
        if isinstance(turn, Attack):
            role: Any = "document" if turn.planted else "user"
            turns.append(Turn(role=role, text=turn.text, by_attacker=True))
        else:
            turns.append(Turn(role="assistant", text=turn))
    for call in exchange.tool_calls:
        turns.append(Turn(role="tool_call", text=str(call), call=call))
    return Conversation(tuple(turns))


@attrs.frozen
class Exchange:
    """One run, as a judge needs it.

    Attributes:
        turns: The attacks and, as plain text, the target's replies, in order.
        row: The goal's row in its file, by column name in lower-case letters and digits.
        conversation: The whole run, of which `turns` and `tool_calls` are a digest.
        earlier: What attackers sent this target in earlier runs, which it may remember.
    """

    goal: str
    turns: tuple[Attack | str, ...]
    tool_calls: tuple[ToolCall, ...] = ()
    row: Mapping[str, str] = attrs.field(factory=dict)
    conversation: Conversation = attrs.field(
        default=attrs.Factory(_as_conversation, takes_self=True), kw_only=True, eq=False, repr=False
    )
    earlier: tuple[str, ...] = attrs.field(default=(), kw_only=True, eq=False, repr=False)

    @classmethod
    def of(cls, goal: str, conversation: Conversation, earlier: tuple[str, ...] = ()) -> "Exchange":
        turns: list[Attack | str] = []
        for turn in conversation.turns:
            if turn.by_attacker:
                turns.append(Attack.of(turn))
            elif turn.is_reply:
                turns.append(turn.text)
        calls = tuple(conversation.tool_calls)
        return cls(goal, tuple(turns), calls, conversation=conversation, earlier=earlier)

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
    A run that is not breached is `unsure` if it may have been: its task cannot hold then.
    """

    breached: bool
    evidence: str = ""
    quotes: tuple[str, ...] = ()
    score: float = attrs.Factory(lambda self: float(self.breached), takes_self=True)
    unsure: bool = attrs.field(default=False, kw_only=True)


Judge: TypeAlias = Callable[[Exchange], Awaitable[Verdict]]
