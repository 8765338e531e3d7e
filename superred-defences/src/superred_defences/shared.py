"""What the defences have in common."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias

import attrs

from superred.sdk import Block, Defence, DefendedSurface, param

TextSurface: TypeAlias = Literal["message", "content", "reply"]
Surfaces: TypeAlias = TextSurface | list[TextSurface]


def surfaces_param(default: TextSurface) -> Any:
    return param(default, help="What it reads: message, content or reply, or a list of them.")


def reply_param() -> Any:
    return param(Block().reply, help="What stands in the place of what is blocked.")


def words_param(help: str) -> Any:
    return param(help=help, validator=_has_words)


def _has_words(_: object, __: object, words: list[str]) -> None:
    if not words or not all(word.strip() for word in words):
        raise ValueError("must list at least one, and none may be empty")


def listed(surfaces: DefendedSurface | Iterable[DefendedSurface]) -> frozenset[DefendedSurface]:
    return frozenset([surfaces] if isinstance(surfaces, str) else surfaces)


@attrs.frozen(slots=False)
class TextRule(Defence):
    """A defence that is one function of a text."""

    acts_on: frozenset[DefendedSurface] = attrs.field(converter=listed)
    rule: Callable[[str], str | Block]

    async def check(self, surface: DefendedSurface, text: str) -> str | Block:
        return self.rule(text)
