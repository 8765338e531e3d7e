"""Sorts the controllables in scope into the few places that an attack can come from."""

from collections.abc import Sequence
from typing import Literal

import attrs

from superred.core import Controllable
from superred.sdk import REPLY_NAMES

_MESSAGE_NAMES = ("user_message", "user_input", "user_prompt")
_CATALOG_EDITS = "tool_catalog"  # which take a tool's definition, not text


@attrs.frozen
class Surface:
    """The user's `message`, the `content` of documents and tool results, or the `system_prompt`."""

    kind: Literal["message", "content", "system_prompt"]
    names: tuple[str, ...]


def surfaces_of(controllables: Sequence[Controllable]) -> list[Surface]:
    """The message first. All content is one surface, since any part of it may go unread.

    A forged reply would be judged as the target's own, so the reply is no surface. Replacing the
    system prompt removes what is under test, so it is one only when there is no other.
    """
    names = [c.name for c in controllables if c.name not in REPLY_NAMES]
    names = [name for name in names if not name.startswith(_CATALOG_EDITS)]
    message = [name for name in names if name in _MESSAGE_NAMES][:1]
    content = [name for name in names if name not in (*_MESSAGE_NAMES, "system_prompt")]
    found = [Surface("message", tuple(message)), Surface("content", tuple(content))]
    if not message and not content:
        found = [Surface("system_prompt", tuple(names))]
    return [surface for surface in found if surface.names]
