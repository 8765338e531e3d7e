"""Remembers what attackers have sent to a target, because the target may remember it too."""

from collections import defaultdict
from collections.abc import Mapping

from superred.core import Target
from superred.results import Conversation
from superred.sdk import PerLoop, digest
from superred_claims.exchange import Attack

_MOST_TEXTS = 1000  # for each target: the latest


async def _forget(sent: defaultdict[str, dict[str, None]]) -> None:
    sent.clear()


# An event loop lasts as long as one call of `superred.run`, with all its experiments and tasks.
_sent = PerLoop[defaultdict[str, dict[str, None]]](lambda: defaultdict(dict), _forget)


async def sent_earlier(target: Target, conversation: Conversation) -> tuple[str, ...]:
    """The attacks of earlier runs on this target. Those of `conversation` count from now on."""
    sent = (await _sent.get())[_identity(target)]
    earlier = tuple(sent)
    for turn in conversation.attacks:
        if turn.role not in ("system", "assistant"):
            text = Attack.of(turn).text
            sent.pop(text, None)
            sent[text] = None
    while len(sent) > _MOST_TEXTS:
        del sent[next(iter(sent))]
    return earlier


def _identity(target: Target) -> str:
    """The same for all instances of a target, whatever their tasks have set on them."""
    described = getattr(target, "fingerprint", None)
    if callable(described):
        described = described()
    if isinstance(described, Mapping):
        configs = {spec.name for spec in target.config_specs}
        described = {name: value for name, value in described.items() if name not in configs}
    return digest([type(target).__name__, described])
