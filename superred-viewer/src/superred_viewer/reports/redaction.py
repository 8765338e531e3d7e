"""Masks secrets, also when they are spelled out, reversed, encoded or quoted in part."""

import base64
import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from superred.sdk import encodable, redact

MASK = "[redacted]"
# A shorter secret is masked only as a word of its own, or it would be found in most words.
_SHORTEST = 4
# A longer secret is masked wherever this much of it appears.
_STRETCH = 20
_LETTER = re.compile(r"[^\W_]")
# These hold words and figures of ours, which the formats rely on.
_STRUCTURE = frozenset(
    {"verdict", "status", "stop_reason", "speaker", "role", "access", "hash", "goal_hash"}
    | {"asr_text", "cost", "updated_at", "started_at", "ended_at"}
)


class Secrets:
    """Finds these texts by their letters and digits alone, in time linear in the text searched."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._stretches: set[str] = set()
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by the first letters
        words = []
        for secret in filter(None, map(str.strip, secrets)):
            if len(_letters(secret)) < _SHORTEST:
                words.append(re.escape(secret))
            for disguise in _disguises(secret):
                self._add(_letters(disguise))
        self._words = words and re.compile(rf"(?<![^\W_])({'|'.join(words)})(?![^\W_])", re.I)

    def _add(self, letters: str) -> None:
        length = max(min(len(letters), _STRETCH), _SHORTEST)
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
    return "".join([letter.lower()[0] for letter in _LETTER.findall(text)])


def _disguises(secret: str) -> Iterator[str]:
    raw = encodable(secret).encode()
    yield from (secret, secret[::-1], codecs.encode(secret, "rot13"), raw.hex())
    yield base64.b64encode(raw).decode()
    for shift in range(3):  # inside a longer text, only the inner digits are the secret's alone
        digits = base64.b64encode(bytes(shift) + raw).decode()
        yield digits[(0, 2, 3)[shift] : (shift + len(raw)) * 4 // 3]


def redacted(value: Any, *secrets: Secrets) -> Any:
    """A document with these secrets, and any credential, masked in all its text."""
    if isinstance(value, dict):
        return {k: v if k in _STRUCTURE else redacted(v, *secrets) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [redacted(item, *secrets) for item in value]
    if not isinstance(value, str):
        return value
    pieces: list[str] = []
    done = 0
    for start, end in sorted(span for known in secrets for span in known.spans(value)):
        if start > done or not pieces:
            pieces += [value[done:start], MASK]
        done = max(done, end)
    return redact("".join([*pieces, value[done:]]))
