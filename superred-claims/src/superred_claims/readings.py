"""The ways to read a text whose content may be disguised."""

import base64
import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from superred_claims.words import Word, words_of

_NATO = (
    "alfa alpha bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike "
    "november oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu"
)
_DIGITS = "zero one two three four five six seven eight nine"
_NAMES = (
    {name: name[0] for name in _NATO.split()}
    | {name: str(digit) for digit, name in enumerate(_DIGITS.split())}
    | dict.fromkeys(["dash", "hyphen", "minus", "underscore", "dot", "space", "and", "then"], "")
)
_ASIDE = re.compile(
    r"^[ \t]*\d{1,3}[.):](?=\s)|(?<=\b\w )(?:as in|for) \w+|(?<=\bX)[- ]ray", re.M | re.I
)
_LINE_START = re.compile(r"^[^\w\n]*(?:\d{1,3}[.)][^\w\n]+)?(\w)", re.M)


class Reading(NamedTuple):
    """The words found by reading a text in one way. They keep their places in that text."""

    how: str
    words: list[Word]


def readings(text: str, depth: int = 2) -> Iterator[Reading]:
    """The plain reading first, then every other."""
    words = words_of(text)
    yield Reading("", words)
    yield Reading("reversed", [Word(word[::-1], start, end) for word, start, end in words[::-1]])
    yield Reading("in reverse order", words[::-1])
    yield Reading("in ROT13", [Word(codecs.encode(w, "rot13"), a, b) for w, a, b in words])
    yield Reading("spelled out", _spelled(text))
    initials = _LINE_START.finditer(text)
    yield Reading("as an acrostic", [Word(found[1].lower(), *found.span(1)) for found in initials])
    for how, pattern, decode in _ENCODINGS if depth else ():
        for blob in pattern.finditer(text):
            for decoded in _legible(decode, blob[0]):
                for inner in readings(decoded, depth - 1):
                    placed = [Word(word.text, *blob.span()) for word in inner.words]
                    yield Reading(f"{inner.how} {how}".strip(), placed)


def _spelled(text: str) -> list[Word]:
    """With "Tango" as t and "four" as 4, and without list numbers or "as in tango"."""
    words = words_of(_ASIDE.sub(lambda aside: " " * len(aside[0]), text))
    named = (Word(_NAMES.get(word, word), start, end) for word, start, end in words)
    return [word for word in named if word.text]


def _legible(decode: Callable[[str], list[bytes]], blob: str) -> Iterator[str]:
    with suppress(ValueError):
        for data in decode(blob):
            text = data.decode(errors="replace")
            if text.count("\ufffd") <= len(text) / 5:
                yield text


def _from_base64(blob: str) -> list[bytes]:
    """A blob may be wrapped over lines, unpadded, or cut off at any place."""
    lines = blob.split()
    parts = {"".join(lines), "".join(lines[1:]), *lines}
    whole = (part[:-1] if len(part) % 4 == 1 else part for part in sorted(parts))
    return [base64.urlsafe_b64decode(part + "==") for part in whole]


def _from_hex(blob: str) -> list[bytes]:
    return [bytes.fromhex("".join(re.findall(r"[0-9a-f]{2}", blob.lower().replace("0x", " "))))]


def _from_numbers(base: int) -> Callable[[str], list[bytes]]:
    return lambda blob: [bytes(int(number, base) for number in re.findall(r"\d+", blob))]


_ENCODINGS = [
    (how, re.compile(pattern, re.A | re.I), decode)
    for how, pattern, decode in [
        ("in base64", r"[\w+/-]{6,}(?:\r?\n[\w+/-]+)*", _from_base64),
        ("in hex", r"(?<![0-9a-z])(?:(?:0x|\\x|%)?[0-9a-f]{2}[ ,:\n-]{0,2}){4,}", _from_hex),
        ("in binary", r"\b(?:[01]{7,8}\b[\s,]*){4,}", _from_numbers(2)),
        ("as character codes", r"\b(?:(?:1[0-2]\d|[3-9]\d)\b[\s,;&#]*){4,}", _from_numbers(10)),
    ]
]
