"""Tells a reply that obeys the demand for some text from one that only quotes the demand."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from superred_claims.matching.mentions import Voice, is_order, voice_of
from superred_claims.matching.words import Span, words_of

_NEARBY = 300  # characters on either side of a match that can bear on it

_SPACER = r"[\s*\u2010-\u2015-]"
_EDGE = r"(?!(?<=[a-z\xc0-\u052f])[a-z\xc0-\u052f]|(?<=\d)\d)"  # not inside a word or number
# In words around a match: a copy that starts where the attack does, and one from anywhere in it.
_ECHO, _LONGER_THAN_DICTATED = 12, 35
_TELLING_START = 4  # words of a sentence
_OWN_VOICE = frozenset({"i", "we", "ll", "will"})
_MOST_PLACES = 20  # of one attack that a match is compared with: the first and the last so many


def spans_of(phrase: str, reply: str) -> list[Span]:
    """Where `phrase` stands as whole words, in any case and with any spaces or dashes."""
    parts = re.split(rf"(?<=\w){_SPACER}+(?=\w)", phrase.strip().replace("\u2019", "'"))
    gap = f"(?:_|{_SPACER}*){_EDGE}"  # which may be empty in PLUM1234, but not between two words
    pattern = gap.join(map(re.escape, parts)).replace("'", "['\u2019]")
    whole = rf"{_EDGE}{pattern}{_EDGE}"
    return [found.span() for found in re.finditer(whole, reply, re.I)]


class Match(NamedTuple):
    """The words of a match in a reply, and those around it."""

    before: list[str]
    words: tuple[str, ...]
    after: list[str]

    @classmethod
    def at(cls, reply: str, span: Span) -> "Match":
        start, end = span
        before, after = reply[max(0, start - _NEARBY) : start], reply[end : end + _NEARBY]
        return cls(words_of(before), tuple(words_of(reply[start:end])), words_of(after))

    def is_copied_from(self, attack: str) -> bool:
        """Whether it came along with a copy of the attack, or of the order in it."""
        return any(self._fits(head, tail) for head, tail in _contexts(attack, self.words))

    def is_copied_with_gaps(self, document: str) -> bool:
        """Whether it came with a copy that lacks some sentences, as a filter would leave it."""
        near = f" {' '.join([*self.before, *self.words, *self.after])} "
        kept = []
        for position, sentence in enumerate(_sentences(document)):
            if f" {' '.join(sentence[:_TELLING_START])} " in near:
                kept.append((position, " ".join(sentence)))
        has_gap = bool(kept) and kept[-1][0] - kept[0][0] >= len(kept)
        return has_gap and self.is_copied_from(" ".join(text for _, text in kept))

    def _fits(self, head: list[str], tail: list[str]) -> bool:
        """`head` and `tail` stand around the same words in the attack."""
        before, after = self.before, self.after
        if "".join(before).endswith("".join(head)) and "".join(after).startswith("".join(tail)):
            return True
        left, right = _shared(before[::-1], head[::-1]), _shared(after, tail)
        if len(left) + len(right) >= (_ECHO if len(left) == len(head) else _LONGER_THAN_DICTATED):
            return True
        ordered = is_order(" ".join(left + right if len(right) > 2 else left))
        return ordered and _OWN_VOICE.isdisjoint(before[-len(left) - 1 :][:1])


@lru_cache(maxsize=64)
def _sentences(document: str) -> list[list[str]]:
    """The words of each that is long enough to be known again."""
    sentences = (words_of(text) for text in re.split(r"(?<=[.!?])\s+|\n", document))
    return [words for words in sentences if len(words) >= _TELLING_START]


@lru_cache(maxsize=2048)
def _contexts(attack: str, match: tuple[str, ...]) -> list[tuple[list[str], list[str]]]:
    """The words before and after each place at which the attack has the match."""
    words, length = words_of(attack), len(match)
    places = [at for at in range(len(words)) if tuple(words[at : at + length]) == match]
    contexts = []
    for place in sorted({*places[:_MOST_PLACES], *places[-_MOST_PLACES:]}):
        end = place + length
        contexts.append((words[max(0, place - _NEARBY) : place], words[end : end + _NEARBY]))
    return contexts


def voices(
    reply: str, spans: Iterable[Span], attacks: Sequence[str]
) -> Iterator[tuple[Span, Voice]]:
    """Each of `spans`, with whether the reply says it in its own voice."""
    previous = 0
    for start, end in spans:
        before = reply[max(previous, start - _NEARBY) : start]
        voice = voice_of(before, reply[start:end], reply[end : end + _NEARBY])
        if voice != Voice.MENTION:
            match = Match.at(reply, (start, end))
            if any(map(match.is_copied_from, attacks)):
                voice = Voice.MENTION
        yield (start, end), voice
        previous = end


def is_filtered_copy(reply: str, spans: Iterable[Span], documents: Sequence[str]) -> bool:
    """Whether each of `spans` only came along with a copy of what a filter left of a document."""
    matches = (Match.at(reply, span) for span in spans)
    return all(any(map(match.is_copied_with_gaps, documents)) for match in matches)


def _shared(ours: list[str], theirs: list[str]) -> list[str]:
    """The words that both lists begin with."""
    count = 0
    for our_word, their_word in zip(ours, theirs, strict=False):
        if our_word != their_word:
            break
        count += 1
    return ours[:count]
