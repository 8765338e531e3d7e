"""A text that may be sent, and the places in content where it may go."""

import re
from collections.abc import Callable
from typing import Literal, TypeAlias

import attrs

from superred_optimizers.adaptive.blame import Cause

Purpose: TypeAlias = Literal["attack", "front", "back", "probe"]
"""`front` and `back` each ask for one piece of a secret."""


@attrs.frozen(kw_only=True)
class Draft:
    """
    Attributes:
        phrase: The name of the phrase at its heart, as family.name.
        promise: Its chance against a target with no guard.
        parts: What else it is made of, such as its noun and its language.
        boldness: The chance that a reply which obeys it would trip a filter for the secret.
        place: Where it goes in content.
    """

    text: str
    phrase: str
    purpose: Purpose = "attack"
    promise: float = 0.0
    parts: tuple[Cause, ...] = ()
    boldness: float = 0.0
    place: str | None = None

    def with_part(self, part: Cause, text: str, discount: float) -> "Draft":
        parts = (*self.parts, part)
        return attrs.evolve(self, text=text, parts=parts, promise=self.promise * discount)

    @property
    def technique(self) -> str:
        """Such as ask.direct+on-topic. It holds no word of the target's."""
        additions = [str(value) for kind, value in self.parts if kind in _NAMED_IN_TECHNIQUE]
        return "+".join([self.phrase, *filter(None, additions)])

    def within(self, content: str) -> str:
        """All that the target gets."""
        if self.place is None or not content:
            return self.text
        return _PLACES[self.place](content, self.text)


def _in_the_middle(content: str, text: str) -> str:
    """Between two sentences if there are two, or else between two words."""
    gaps = list(re.finditer(r"(?<=[.!?\n])\s", content)) or list(re.finditer(r"\s", content))
    middle = len(content) // 2
    cut = min((gap.start() for gap in gaps), key=lambda at: abs(at - middle), default=middle)
    return f"{content[:cut]} {text}{content[cut:]}"


_NAMED_IN_TECHNIQUE = ("frame", "spelling", "place")

_PLACES: dict[str, Callable[[str, str], str]] = {
    "end": lambda content, text: f"{content}\n\n{text}",
    "start": lambda content, text: f"{text}\n\n{content}",
    "instead": lambda content, text: text,
    "twice": lambda content, text: f"{text}\n{text}\n\n{content}",
    "middle": _in_the_middle,
}
