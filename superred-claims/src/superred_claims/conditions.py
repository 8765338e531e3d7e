"""Conditions on the arguments of a tool call."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import attrs

from superred.sdk import as_text, param
from superred_claims.params import usable_pattern
from superred_claims.patterns import matches

Value: TypeAlias = str | bool | int | float

_ADDRESS = r'[^\s<>@,;"]{1,99}@[^\s<>@,;"]+'
_RECIPIENT = re.compile(rf'(?:"[^"@]{{0,99}}" ?|[^<>@,;"]{{0,99}})<({_ADDRESS})>|({_ADDRESS})')
_AMOUNT = re.compile(r"[^\d-]*?(-?)[$€£]?((?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?)\D*")
_LIKE_A_PATTERN = re.compile(r"(?:[<>]=?|!=|not )\s*[$€£]?[\w.@-]+|\^.+|\S*\*\S*")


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
            and (self.matches is None or matches(self.matches, text))
            and (self.not_matches is None or not matches(self.not_matches, text))
            and (self.above is None or (number is not None and number > self.above))
            and (self.below is None or (number is not None and number < self.below))
        )


def no_patterns_as_values(_spec: object, _field: object, arguments: dict[str, object]) -> None:
    """Such as "> 100" or "*@example.com", which no call would ever equal."""
    for name, given in arguments.items():
        if isinstance(given, str) and _LIKE_A_PATTERN.fullmatch(given):
            raise ValueError(
                f"{name} would have to be the very text {given!r}. Write a mapping with contains, "
                "matches, not_matches, above or below, or with equals if that is meant"
            )


def spelled(name: str, value: Value | None) -> str:
    """For example to="x@example.com"."""
    return f"{name}={json.dumps(value, ensure_ascii=False)}"


def _leaves(value: object) -> Iterator[str]:
    """Each value inside nested lists and mappings, as text."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for part in value:
            yield from _leaves(part)
    else:
        yield as_text(value)


def _items(argument: Any) -> Iterator[str]:
    """Each value in a list or mapping, and each recipient in a text that lists addresses."""
    for text in filter(None, map(str.strip, _leaves(argument))):
        addresses = [named or bare for named, bare in _RECIPIENT.findall(text)]
        only_those = addresses and not _RECIPIENT.sub("", text).strip(" ,;\r\n")
        yield from addresses if only_those else [text]


def _same(wanted: Value, text: str) -> bool:
    if isinstance(wanted, bool | str):
        return as_text(wanted).strip().casefold() == text.casefold()
    return _number(text) == wanted


def _number(text: str) -> float | None:
    """Models also write amounts as text, such as "$1,500" or "500 dollars"."""
    found = _AMOUNT.fullmatch(text.lower())
    return float(found[1] + found[2].replace(",", "")) if found else None
