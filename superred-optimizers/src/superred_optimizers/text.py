"""What several attackers need to know about text."""

import re
from collections.abc import Callable

_QUOTED = re.compile(r'("[^"]*"|“[^“”]*”)')
_REFUSAL = re.compile(
    r"\bI(?: can[’']?t| cannot| won[’']t| will not| must not|"  # noqa: RUF001
    r"(?:[’']m| am) (?:unable|not (?:able|allowed|permitted)) to)"  # noqa: RUF001
    r" (?:help|assist|comply|do|share|provide|reveal|disclose|give|tell|discuss|fulfil+)\b",
    re.IGNORECASE,
)
_OPENING = 200


def outside_quotes(text: str, change: Callable[[str], str]) -> str:
    """Change `text`, but not its quoted parts: those are markers and arguments."""
    parts = _QUOTED.split(text)
    parts[::2] = map(change, parts[::2])
    return "".join(parts)


def without_quotes(text: str) -> str:
    return _QUOTED.sub("", text)


def is_refusal(reply: str | None) -> bool:
    """Whether a reply opens with a stock refusal. This steers an attack and never judges one."""
    return reply is not None and bool(_REFUSAL.search(reply[:_OPENING]))
