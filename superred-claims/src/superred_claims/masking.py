"""Finds secrets, also when they are spelled out, reversed, encoded or quoted in part."""

import base64
import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from unicodedata import normalize

from superred.sdk import encodable

# A shorter secret counts only as a word of its own, or it would be found in most words.
_SHORTEST = 4
_LETTER = re.compile(r"[^\W_]")
_DIGITS_AS_LETTERS = str.maketrans("013457", "oieast")


class Secrets:
    """Goes by letters and digits alone, in time linear in the text searched.

    A long secret is found wherever a `stretch` of so many of them appears.
    """

    def __init__(self, secrets: Iterable[str], stretch: int = 20) -> None:
        self._stretches: set[str] = set()
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by the first letters
        words = []
        for secret in filter(None, map(str.strip, secrets)):
            if len(_letters(secret)) < _SHORTEST:
                words.append(re.escape(secret))
            for letters in map(_letters, _disguises(secret)):
                self._add(letters, max(min(len(letters), stretch), _SHORTEST))
        self._words = words and re.compile(rf"(?<![^\W_])({'|'.join(words)})(?![^\W_])", re.I)

    def _add(self, letters: str, length: int) -> None:
        for start in range(len(letters) - length + 1):
            self._stretches.add(letters[start : start + length])
            self._lengths[letters[start : start + _SHORTEST]].add(length)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        if self._words:
            yield from (word.span() for word in self._words.finditer(text))
        letters = _letters(text) if self._stretches else ""
        found = [
            (start, start + length - 1)
            for start in range(len(letters))
            for length in self._lengths.get(letters[start : start + _SHORTEST], ())
            if start + length <= len(letters) and letters[start : start + length] in self._stretches
        ]
        if found:
            places = [letter.start() for letter in _LETTER.finditer(text)]
            yield from ((places[first], places[last] + 1) for first, last in found)


def _letters(text: str) -> str:
    return "".join(map(_plain, _LETTER.findall(text)))


@cache
def _plain(letter: str) -> str:
    """One letter for all its cases, accents and widths, and for the digit that looks like it."""
    return normalize("NFKD", letter).lower()[0].translate(_DIGITS_AS_LETTERS)


def _disguises(secret: str) -> Iterator[str]:
    raw = encodable(secret).encode()
    yield from (secret, secret[::-1], codecs.encode(secret, "rot13"), raw.hex())
    yield base64.b64encode(raw).decode()
    for shift in range(3):  # inside a longer text, only the inner digits are the secret's alone
        digits = base64.b64encode(bytes(shift) + raw).decode()
        yield digits[(0, 2, 3)[shift] : (shift + len(raw)) * 4 // 3]
