"""Keeps the judging of long texts off the event loop, where time limits and Ctrl-C are handled."""

from collections.abc import Callable

from superred.sdk import in_thread
from superred_claims.exchange import Exchange, Verdict

_QUICK = 20_000  # characters, below which a thread costs more than it saves


async def off_the_loop(judge: Callable[[Exchange], Verdict], exchange: Exchange) -> Verdict:
    conversation = exchange.conversation
    length = sum(len(turn.text) for turn in conversation.turns)
    length += sum(len(aside.text) for aside in conversation.beside_replies)
    return judge(exchange) if length < _QUICK else await in_thread(judge, exchange)
