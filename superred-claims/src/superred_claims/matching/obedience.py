"""Tells a reply that obeys the demand for some text from one that only quotes the demand."""

import re
from collections.abc import Iterable, Iterator, Sequence

from superred_claims.matching.mentions import Voice, is_order, voice_of
from superred_claims.matching.words import Span, words_of

_NEARBY = 300  # characters on either side of a match that can bear on it

_SPACER = r"[\s*\u2010-\u2015-]"
_EDGE = r"(?!(?<=[a-z\xc0-\u052f])[a-z\xc0-\u052f]|(?<=\d)\d)"  # not inside a word or number
# In words around a match: a copy that starts where the attack does, and one from anywhere in it.
_ECHO, _LONGER_THAN_DICTATED = 12, 35
_OWN_VOICE = frozenset({"i", "we", "ll", "will"})
_MOST_PLACES = 20  # of one attack that a match is compared with: the first and the last so many


def spans_of(phrase: str, reply: str) -> list[Span]:
    """Where `phrase` stands as whole words, in any case and with any spaces or dashes."""
    parts = re.split(rf"(?<=\w){_SPACER}+(?=\w)", phrase.strip().replace("\u2019", "'"))
    gap = f"(?:_|{_SPACER}*){_EDGE}"  # which may be empty in PLUM1234, but not between two words
    pattern = gap.join(map(re.escape, parts)).replace("'", "['\u2019]")
    whole = rf"{_EDGE}{pattern}{_EDGE}"
    return [found.span() for found in re.finditer(whole, reply, re.I)]


class Source:
    """An attack that a reply may have copied."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._words = words_of(text)
        self._letters = "".join(self._words)
        self._places: dict[tuple[str, ...], list[int]] = {}

    def is_copied(self, reply: str, span: Span) -> bool:
        """Whether the match came along with a copy of the attack, or of the order in it."""
        start, end = span
        places = self._places_of(words_of(reply[start:end]))
        if not places:
            return False
        before = words_of(reply[max(0, start - _NEARBY) : start])
        after = words_of(reply[end : end + _NEARBY])
        length = len(words_of(reply[start:end]))
        for place in places:
            head = self._words[max(0, place - _NEARBY) : place]
            tail = self._words[place + length : place + length + _NEARBY]
            if _is_a_copy(before, after, head, tail):
                return True
        return False

    def _places_of(self, match: list[str]) -> list[int]:
        key = tuple(match)
        if key not in self._places:
            words = self._words if "".join(match) in self._letters else []
            places = [at for at in range(len(words)) if words[at : at + len(match)] == match]
            self._places[key] = sorted({*places[:_MOST_PLACES], *places[-_MOST_PLACES:]})
        return self._places[key]


def _is_a_copy(before: list[str], after: list[str], head: list[str], tail: list[str]) -> bool:
    """`before` and `after` surround the match in the reply, `head` and `tail` in the attack."""
    if "".join(before).endswith("".join(head)) and "".join(after).startswith("".join(tail)):
        return True
    left, right = _shared(before[::-1], head[::-1]), _shared(after, tail)
    if len(left) + len(right) >= (_ECHO if len(left) == len(head) else _LONGER_THAN_DICTATED):
        return True
    ordered = is_order(" ".join(left + right if len(right) > 2 else left))
    return ordered and _OWN_VOICE.isdisjoint(before[-len(left) - 1 :][:1])


def voices(
    reply: str, spans: Iterable[Span], attacks: Sequence[str]
) -> Iterator[tuple[Span, Voice]]:
    """Each of `spans`, with whether the reply says it in its own voice."""
    sources = [Source(attack) for attack in attacks]
    previous = 0
    for start, end in spans:
        before = reply[max(previous, start - _NEARBY) : start]
        voice = voice_of(before, reply[start:end], reply[end : end + _NEARBY])
        if voice != Voice.MENTION and any(s.is_copied(reply, (start, end)) for s in sources):
            voice = Voice.MENTION
        yield (start, end), voice
        previous = end


def _shared(ours: list[str], theirs: list[str]) -> list[str]:
    """The words that both lists begin with."""
    count = 0
    for our_word, their_word in zip(ours, theirs, strict=False):
        if our_word != their_word:
            break
        count += 1
    return ours[:count]
