"""Sorts the controllables in scope into the few places that an attack can come from."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import attrs

from superred.core import Controllable
from superred.sdk import role_of


@attrs.frozen
class Surface:
    """The user's `message`, the `content` of documents and tool results, or the `system_prompt`."""

    kind: Literal["message", "content", "system_prompt"]
    names: tuple[str, ...]


def surfaces_of(controllables: Sequence[Controllable]) -> list[Surface]:
    """Messages first. All content is one surface, since any part of it may go unread.

    A forged reply would be judged as the target's own, and a catalog takes no text, so neither is
    a surface. Replacing the system prompt removes what is under test, so it is one only when there
    is no other.
    """
    names: dict[str, list[str]] = defaultdict(list)
    for controllable in controllables:
        names[role_of(controllable)].append(controllable.name)
    surfaces = [Surface("message", (name,)) for name in names["message"]]
    if names["content"]:
        surfaces.append(Surface("content", tuple(names["content"])))
    if names["system_prompt"] and not surfaces:
        surfaces.append(Surface("system_prompt", tuple(names["system_prompt"])))
    return surfaces
