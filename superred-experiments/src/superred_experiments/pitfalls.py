"""Notices unquoted text that YAML reads otherwise than it looks, such as `Refund order #5`."""

import re
from itertools import pairwise
from typing import Any

from superred_experiments.nodes import Faults, Node

_AFTER_TEXT = re.compile(r" #(?P<first>[^\s#]?)")
_AFTER_KEY = re.compile(r": #[^\s#]")
_UNSPLIT_KEY = re.compile(r"[a-z_]+:\xa0")
_NO_BREAK_SPACE = "a no-break space follows the colon, so YAML sees no key. Type a plain space."
_CUT_AT_HASH = (
    "YAML takes ' #' for the start of a comment, and drops the rest of the line. "
    "Put the text in quotes, or two spaces before a comment."
)
_CUT_AT_COMMA = "inside {...}, a comma ends the text before it. Put text with a comma in quotes."


class ScalarCheck:
    """Is shown each scalar's event in turn. A doubtful case is only a warning."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._previous: Any = None

    def check(self, scalar: Any, is_text: bool) -> None:
        key, self._previous = self._previous, scalar
        if scalar.style or (scalar.value and not is_text):
            return
        if _UNSPLIT_KEY.match(scalar.value):
            self._faults.add(scalar.start_mark.line + 1, _NO_BREAK_SPACE)
        if not scalar.value and key and _follows(key, _AFTER_KEY):
            self._faults.warn(key.end_mark.line + 1, _CUT_AT_HASH)
        comment = _follows(scalar, _AFTER_TEXT)
        if comment is None:
            return
        is_sentence = " " in scalar.value
        if is_sentence and comment["first"].isdigit():
            self._faults.add(scalar.end_mark.line + 1, _CUT_AT_HASH)
        elif is_sentence or comment["first"]:
            self._faults.warn(scalar.end_mark.line + 1, _CUT_AT_HASH)


def _follows(scalar: Any, pattern: re.Pattern[str]) -> re.Match[str] | None:
    return pattern.match(scalar.end_mark.buffer, scalar.end_mark.pointer)


def check_commas(flow_mapping: Node, faults: Faults) -> None:
    """`{goal: Say a, b}` is the goal "Say a", and a key "b" with no value."""
    for before, value in pairwise(flow_mapping.children):
        if isinstance(before.value, str) and value.value is None and not value.text:
            faults.warn(value.line, _CUT_AT_COMMA)
