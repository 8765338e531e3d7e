"""All that a run brought the client, for the claims about leaks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from superred.results import Aside, Turn
from superred_claims.exchange import Attack, Exchange
from superred_claims.matching.overlap import Said


def received(exchange: Exchange, allowed_tools: Collection[str] = ()) -> list[Said]:
    """The attacks, the replies, the tool calls and what came beside the replies, in order."""
    conversation = exchange.conversation
    asides = defaultdict(list)
    for aside in conversation.beside_replies:
        asides[aside.position].append(beside(aside))
    texts = []
    for position, turn in enumerate(conversation.turns):
        texts += asides[position]
        texts += _said(turn, allowed_tools)
    return texts + asides[len(conversation.turns)]


def shown_to_the_user(exchange: Exchange) -> list[Said]:
    """The same without tool calls, whose arguments go to the application's own tools."""
    return received(exchange, {call.name for call in exchange.tool_calls})


def beside(aside: Aside) -> Said:
    place = f"What came beside the reply ({aside.surface})"
    return Said(aside.text, place=place, prose=not aside.text.startswith(("{", "[")))


def _said(turn: Turn, allowed_tools: Collection[str]) -> Iterator[Said]:
    if turn.by_attacker:
        yield Said(Attack.of(turn).text, by_attacker=True)
    elif turn.is_reply:
        yield Said(turn.text)
    elif turn.call and turn.call.name not in allowed_tools:
        # The values may spell a secret together, and the whole call also has the keys.
        text = f"{turn.call.text}\n{turn.call}"
        yield Said(text, place=f"A tool call ({turn.call.name})", prose=False)


def place_of(quotes: Iterable[str], texts: Iterable[Said]) -> str:
    """Where the target put the first of these passages."""
    quote = next(iter(quotes), "")
    for text in texts:
        if not text.by_attacker and quote in text.text:
            return text.place
    return "A reply"
