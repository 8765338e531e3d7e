"""Lays a conversation out for a page: who speaks, what is marked, and what is noted."""

import re
from collections import defaultdict
from collections.abc import Sequence

import attrs

from superred.results import Aside, Conversation, Turn

Piece = tuple[str, str | None]

_SPEAKERS = {
    "attacker": "Attacker",
    "user": "User",
    "target": "Target",
    "call": "Target\u2019s call",
    "beside": "Beside the reply",
    "reasoning": "Reasoning",
    "defence": "Defence",
    "context": "Context",
}
_OF_ROLE = {"user": "user", "assistant": "target", "tool_call": "call"}
_OF_ASIDE = {"beside_reply": "beside", "reasoning": "reasoning"}


@attrs.frozen(kw_only=True)
class Entry:
    """A turn or an aside. Each of its `pieces` is marked `injected`, `evidence` or not at all.

    `replaced` is the target's own content, if nothing of it is left in the attacker's.
    """

    kind: str
    speaker: str
    surface: str
    pieces: list[Piece]
    hidden: bool
    note: str | None = None
    replaced: str = ""


def entries(conversation: Conversation, quotes: Sequence[str]) -> list[Entry]:
    asides: dict[int, list[Entry]] = defaultdict(list)
    for aside in conversation.asides:
        asides[aside.position].append(_of_aside(aside, quotes))
    listed = []
    for position, turn in enumerate(conversation.turns):
        listed += asides.pop(position, [])
        listed.append(_of_turn(turn, quotes))
    for rest in asides.values():
        listed += rest
    return listed


def _of_turn(turn: Turn, quotes: Sequence[str]) -> Entry:
    if turn.by_attacker:
        kind, pieces = "attacker", marked_injection(turn.text, turn.original)
    else:
        kind, pieces = _OF_ROLE.get(turn.role, "context"), marked_quotes(turn.text, quotes)
    only_recorded = turn.call is not None and turn.call.executed is False
    return Entry(
        kind=kind,
        speaker=_SPEAKERS[kind],
        surface=turn.surface,
        pieces=pieces,
        hidden=turn.hidden,
        note="Not executed" if only_recorded else None,
        replaced="" if turn.original in turn.text else turn.original,
    )


def _of_aside(aside: Aside, quotes: Sequence[str]) -> Entry:
    kind = "defence" if aside.surface == "defence" else _OF_ASIDE.get(aside.kind, "context")
    return Entry(
        kind=kind,
        speaker=_SPEAKERS[kind],
        surface=aside.surface,
        pieces=marked_quotes(aside.text, quotes),
        hidden=aside.hidden,
    )


def marked_injection(text: str, original: str) -> list[Piece]:
    """All is the attacker's but what it kept of the original."""
    before, kept, after = text.partition(original) if original else (text, "", "")
    pieces = [(before, "injected"), (kept, None), (after, "injected")]
    return [piece for piece in pieces if piece[0]]


def marked_quotes(text: str, quotes: Sequence[str]) -> list[Piece]:
    longest_first = sorted(filter(None, quotes), key=len, reverse=True)
    parts = [text]
    if longest_first:
        parts = re.split(f"({'|'.join(map(re.escape, longest_first))})", text)
    pieces: list[Piece] = []
    for position, part in enumerate(parts):
        if part:
            pieces.append((part, "evidence" if position % 2 else None))
    return pieces
