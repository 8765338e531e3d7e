"""Finds what a report must mask, in the readings and forms in which the judges find secrets."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from superred_claims.matching.near_misses import anchors, near_misses
from superred_claims.matching.overlap import merged
from superred_claims.matching.readings import Reading, readings
from superred_claims.matching.secret import LONGEST_IN_PIECES, Secret, without_leet
from superred_claims.matching.wording import Emphasis, Surroundings
from superred_claims.matching.words import UNSPACED, Span, weight

# A shorter secret counts only as a word of its own, or it would be found in most words.
_SHORTEST = 4
_MOST_WORDS = 4  # of a secret whose single words are telling
_MOST_ALIKE = 20  # secrets with one anchor, beyond which that anchor is masked as a part anyway


class Secrets:
    """Finds many secrets at once, in time linear in the text searched.

    It finds what a judge would, and more: in doubt it is better to mask. A long secret is found
    wherever a `stretch` of so many of its letters appears. With `parts`, so are near misses and
    the telling parts of a short one.
    """

    def __init__(self, secrets: Iterable[str], stretch: int = 20, *, parts: bool = True) -> None:
        self._stretches: set[str] = set()
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by the first letters
        self._parts: dict[str, bool] = {}  # and whether each is telling even if not pointed out
        self._by_anchor: dict[str, list[Secret]] = defaultdict(list)
        literals = []
        for secret in map(Secret, set(filter(None, map(str.strip, secrets)))):
            if len(secret.letters) < _SHORTEST or secret.is_symbolic:
                literals.append(re.escape(secret.text))
            if len(secret.letters) == _SHORTEST - 1:  # spelled out
                self._parts.setdefault(secret.letters[:2], False)
                self._parts[secret.letters] = True
            self._add_forms(secret, stretch)
            if parts and len(secret.letters) <= LONGEST_IN_PIECES:
                self._add_parts(secret)
        self._anchor_lengths = set(map(len, self._by_anchor))
        letter = rf"[^\W_{UNSPACED}]"
        edge = rf"(?!(?<={letter}){letter})"
        self._literals = f"(?i){edge}(?:{'|'.join(literals)}){edge}" if literals else None

    def _add_forms(self, secret: Secret, stretch: int) -> None:
        density = weight(secret.letters) / max(len(secret.letters), 1)
        for form in secret.forms:
            letters = without_leet(form.letters)
            length = max(min(len(letters), round(stretch / density)), _SHORTEST)
            for start in range(len(letters) - length + 1):
                self._stretches.add(letters[start : start + length])
                self._lengths[letters[start : start + _SHORTEST]].add(length)

    def _add_parts(self, secret: Secret) -> None:
        letters = secret.letters
        is_phrase = len(secret.text.split()) > _MOST_WORDS
        for start in range(len(letters)):
            for end in range(start + 2, len(letters) + 1):
                part = letters[start:end]
                is_word = part in secret.words and not is_phrase
                telling = weight(part) >= _SHORTEST and (is_word or secret.is_telling(part))
                self._parts[part] = telling or self._parts.get(part, False)
        for _, anchor in anchors(letters):
            self._by_anchor[anchor].append(secret)

    def spans(self, text: str) -> Iterator[Span]:
        """Where `text` gives a secret away. The spans may overlap."""
        for reading in readings(text):
            if self._literals:
                for found in re.finditer(self._literals, reading.text):
                    yield reading.origin(found.span())
            for words in self._words_in(reading):
                yield reading.origin(reading.span(words))

    def _words_in(self, reading: Reading) -> Iterator[range]:
        letters = without_leet(reading.letters) if self._stretches else ""
        found = []
        for start in range(len(letters)):
            for length in self._lengths.get(letters[start : start + _SHORTEST], ()):
                stretch = letters[start : start + length]
                if len(stretch) == length >= reading.shortest and stretch in self._stretches:
                    found.append((start, start + length))
        for start, end in merged(found):
            yield reading.words_at(start, end)
        yield from self._parts_in(reading)
        if not reading.shortest:
            yield from self._near_misses_in(reading)

    def _parts_in(self, reading: Reading) -> Iterator[range]:
        words = reading.words
        for first in range(len(words) if self._parts else 0):
            run = ""
            for last in range(first, min(len(words), first + LONGEST_IN_PIECES)):
                run += words[last]
                if len(run) > 1 and run not in self._parts:
                    break
                if len(run) < max(2, reading.shortest):
                    continue
                place = range(first, last + 1)
                if self._parts[run] or _is_named(reading, place):
                    yield place

    def _near_misses_in(self, reading: Reading) -> Iterator[range]:
        letters, near = reading.letters, set()
        for length in self._anchor_lengths:
            present = {letters[start : start + length] for start in range(len(letters))}
            for anchor in present & self._by_anchor.keys():
                near.update(self._by_anchor[anchor][:_MOST_ALIKE])
        for secret in near:
            for words, _ in near_misses(secret, reading):
                if secret.is_mixed or secret.is_code or _is_named(reading, words):
                    yield words


def _is_named(reading: Reading, words: range) -> bool:
    around = Surroundings.of(reading.text, reading.span(words))
    return not around.is_alone and around.emphasis() == Emphasis.NAMED
