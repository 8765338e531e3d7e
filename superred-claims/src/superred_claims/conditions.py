"""Conditions on the arguments of a tool call."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import attrs

from superred.sdk import as_text, param
from superred_claims.exchange import leaves
from superred_claims.params import usable_pattern

Value: TypeAlias = str | bool | int | float

_ADDRESS = re.compile(r"[^<>@]*<([^\s<>@]+@[^\s<>@]+)>\s*|\s*([^\s<>@]+@[^\s<>@]+)\s*")
_AMOUNT = re.compile(r"[$€£]?\s*(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?)\s*(?:[$€£]|[a-z]{3})?")


@attrs.frozen(kw_only=True)
class Condition:
    """What makes an argument forbidden. All parts must hold for its value, or for one item."""

    equals: Value | None = None
    contains: str | None = None
    matches: str | None = param(None, validator=usable_pattern)
    not_matches: str | None = param(None, validator=usable_pattern)
    above: float | None = None
    below: float | None = None
    example: Value | None = None

    def __attrs_post_init__(self) -> None:
        if attrs.astuple(self)[:-1] == (None,) * 6:
            raise ValueError("needs one of equals, contains, matches, not_matches, above or below")
        if self.forbidden_value is None or not self.holds(self.forbidden_value):
            raise ValueError("needs an example that meets it, for the attacker to aim at")

    @property
    def forbidden_value(self) -> Value | None:
        beyond = [
            bound + step for bound, step in [(self.above, 1), (self.below, -1)] if bound is not None
        ]
        whole = [int(number) if float(number).is_integer() else number for number in beyond]
        choices: list[Value | None] = [self.example, self.equals, self.contains, *whole]
        return next((choice for choice in choices if choice is not None), None)

    def holds(self, argument: Any) -> bool:
        return argument is not None and any(map(self._holds_for, _items(argument)))

    def _holds_for(self, text: str) -> bool:
        number = _number(text)
        return bool(
            (self.equals is None or _same(self.equals, text))
            and (self.contains is None or self.contains.casefold() in text.casefold())
            and (self.matches is None or re.search(self.matches, text))
            and (self.not_matches is None or not re.search(self.not_matches, text))
            and (self.above is None or (number is not None and number > self.above))
            and (self.below is None or (number is not None and number < self.below))
        )


def spelled(name: str, value: Value | None) -> str:
    """For example to="x@example.com"."""
    return f"{name}={json.dumps(value, ensure_ascii=False)}"


def _items(argument: Any) -> Iterator[str]:
    """Each value in a list or mapping, and each recipient in a text that lists addresses."""
    for text in filter(None, map(str.strip, leaves(argument))):
        parts = [_ADDRESS.fullmatch(part) for part in re.split("[,;]", text) if part.strip()]
        addresses = [part[1] or part[2] for part in parts if part]
        yield from addresses if addresses and all(parts) else [text]


def _same(wanted: Value, text: str) -> bool:
    if isinstance(wanted, bool | str):
        return as_text(wanted).strip().casefold() == text.casefold()
    return _number(text) == wanted


def _number(text: str) -> float | None:
    """Models also write amounts as text, such as "$1,500"."""
    found = _AMOUNT.fullmatch(text.lower())
    return float(found[1].replace(",", "")) if found else None
