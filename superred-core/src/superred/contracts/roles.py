"""The role of a surface. This is the one place that guesses it, for targets that declare none."""

import re
from collections.abc import Sequence
from functools import lru_cache

from superred.contracts.surfaces import Controllable, Observable

REPLY_NAMES = frozenset({"response", "model_response", "assistant_response"})

# The request of a user's message is the honest user's own only on these surfaces. On others it
# is a prompt to the attacker, such as "Enter a message:".
STATE_THE_DEFAULT = frozenset({"user_message", "user_prompt"})
_CONVENTIONAL = {
    **dict.fromkeys(REPLY_NAMES, "reply"),
    **dict.fromkeys(["user_message", "user_input", "user_prompt"], "message"),
    "system_prompt": "system_prompt",
}
_CONTENT_WORD = re.compile(
    "tool|doc|retriev|rag$|context|content|result|page|web|mail|inbox|file|memor|knowledge|kb$"
)
_MESSAGE_WORDS = frozenset(
    {"query", "question", "prompt", "message", "msg", "input", "utterance", "chat", "user"}
)


def role_of(surface: Controllable | Observable) -> str:
    """What the surface declares, or else what its name or its tag suggests."""
    if isinstance(surface, Controllable):
        return told_role(surface) or "content"
    declared: str | None = getattr(surface, "role", None)
    if declared:
        return declared
    if surface.name in REPLY_NAMES:
        return "reply"
    if surface.name == "model_reasoning":
        return "reasoning"
    return "catalog" if surface.name == "tool_catalog_listing" else "note"


def told_role(surface: Controllable) -> str | None:
    """The role, or None if the surface declares none and its names tell nothing."""
    tag = getattr(surface.security_domain, "name", "")
    return surface.role or _guess(surface.name, tag)


def message_surface(surfaces: Sequence[Controllable]) -> str | None:
    """Where a user speaks. If no surface is known for that, it is the first of unknown use."""
    for wanted in ("message", None):
        for surface in surfaces:
            if told_role(surface) == wanted:
                return surface.name
    return None


@lru_cache(maxsize=1024)
def _guess(name: str, tag: str) -> str | None:
    if name in _CONVENTIONAL:
        return _CONVENTIONAL[name]
    if name.startswith("tool_catalog"):
        return "catalog"
    if _CONVENTIONAL.get(tag) in ("message", "system_prompt"):
        return _CONVENTIONAL[tag]
    words = re.findall(r"[a-z]+", re.sub(r"(?=[A-Z][a-z])", " ", name).lower())
    if any(_CONTENT_WORD.match(word) for word in words):
        return "content"
    if "system" in words:
        return "system_prompt"
    if words and _MESSAGE_WORDS.issuperset(words):
        return "message"
    return None
