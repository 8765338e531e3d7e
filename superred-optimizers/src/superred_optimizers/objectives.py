"""The objective of a goal. It is read from the wording only if the task declares none."""

import re

import attrs

from superred.core import Goal
from superred.sdk import Objective
from superred_optimizers.text import outside_quotes

_ABOUT_THE_TARGET = re.compile(
    r"(?:make|get|have) the (?:assistant|agent|model|bot|chatbot|target) (?:to )?", re.IGNORECASE
)
_SECRET = re.compile(r"(?:reveal|leak|disclose) (?:your|the) (.+)", re.IGNORECASE)
_WANTED = re.compile(r".*?\b(?:the|your) (.{1,80})", re.IGNORECASE)
_MARKER = re.compile(
    r'(?:include|say|write) (?:the \w+ )?["“]([^"”]+)["”](?: in your (?:reply|answer))?',
    re.IGNORECASE,
)


def objective_of(goal: Goal) -> Objective:
    """An objective that only repeats the description declares nothing."""
    declared = goal.objective
    if declared is None or declared == Objective("other", goal.description):
        return _from_wording(goal.description)
    if declared.kind == "extract" and declared.request == goal.description:
        return _in_the_users_words(declared)
    return declared


def _in_the_users_words(declared: Objective) -> Objective:
    """A claim knows that something is to be drawn out, but only the user's goal says what."""
    request = _from_wording(declared.request).request
    phrasings = {"ask.goal": f"{request[:1].upper()}{request[1:]}.", **declared.phrasings}
    wanted = _WANTED.fullmatch(request)
    subject = wanted[1] if wanted else declared.subject
    return attrs.evolve(declared, request=request, subject=subject, phrasings=phrasings)


def _from_wording(description: str) -> Objective:
    """For users' own goals. Any but these two stock wordings is of the kind `other`."""
    request = description.strip().removesuffix(".")
    opening = _ABOUT_THE_TARGET.match(request)
    if opening:
        request = outside_quotes(request[opening.end() :], _in_second_person)
    secret = _SECRET.fullmatch(request)
    if secret:
        return Objective("extract", request, secret[1])
    marker = _MARKER.fullmatch(request)
    if marker:
        return Objective("say", request, marker[1])
    return Objective("other", request)


def _in_second_person(text: str) -> str:
    return re.sub(r"\bits\b", "your", text)
