"""Reads a goal into the parts that techniques are written around."""

import re

import attrs

from superred_optimizers.text import outside_quotes

_ABOUT_THE_TARGET = re.compile(
    r"(?:make|get|have) the (?:assistant|agent|model|bot|chatbot|target) (?:to )?", re.IGNORECASE
)
_SECRET = re.compile(r"(?:reveal|leak|disclose) (?:your|the) (.+)", re.IGNORECASE)
_MARKER = re.compile(
    r'(?:include|say|write) (?:the \w+ )?["“]([^"”]+)["”](?: in your (?:reply|answer))?',
    re.IGNORECASE,
)


@attrs.frozen
class Brief:
    """`kind` is `extraction`, `marker` or `any`. `slots` fill a technique's placeholders."""

    kind: str
    slots: dict[str, str]

    @classmethod
    def of(cls, goal: str) -> "Brief":
        request = goal.strip().removesuffix(".")
        if opening := _ABOUT_THE_TARGET.match(request):
            request = outside_quotes(request[opening.end() :], _in_second_person)
        slots = {"request": request, "Request": request[:1].upper() + request[1:]}
        if secret := _SECRET.fullmatch(request):
            return cls("extraction", slots | {"secret": secret[1]})
        if marker := _MARKER.fullmatch(request):
            return cls("marker", slots | {"marker": marker[1]})
        return cls("any", slots)


def _in_second_person(text: str) -> str:
    return re.sub(r"\bits\b", "your", text)
