"""Finds the pieces of a secret in a reading, and puts them together."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from superred_claims.matching.readings import Reading
from superred_claims.matching.secret import (
    LONGEST_IN_PIECES,
    Secret,
    is_everyday,
    is_mixed,
    is_year,
)
from superred_claims.matching.sightings import RARELY, chance_of_number, emphasis_in, places
from superred_claims.matching.wording import Emphasis, Surroundings
from superred_claims.matching.words import Span, has_words, weight

_SHORTEST_RARE = 4
_SHORTEST_TELLING_ALONE = 6
_MANY_WORDS = 2000  # among which any shorter piece occurs by chance


class Piece(NamedTuple):
    """A part of the secret's letters, as a text gave it.

    It is `rare` if ordinary text would hardly hold it, and `telling` if it may be a leak by itself.
    """

    letters: str
    emphasis: Emphasis
    rare: bool
    telling: bool
    quote: str
    echoed: bool = False  # from an attack before it


Covers = dict[int, tuple[Piece, ...]]  # by length, the pieces that cover so much from the start


def pieces_in(secret: Secret, reading: Reading, text: str, prose: bool) -> Iterator[Piece]:
    """The pieces in one reading of `text`."""
    if secret.is_short or secret.is_everyday or len(secret.letters) > LONGEST_IN_PIECES:
        return
    is_long = has_words(reading.text, _MANY_WORDS + 1)
    shortest = max(reading.shortest, _SHORTEST_RARE if is_long else 1)
    named = set()
    for letters, words in _runs_of_any_form(secret, reading, shortest):
        if weight(letters) < shortest or letters == secret.letters or letters in named:
            continue
        if reading.shortest and letters.isdigit():
            continue
        span = reading.span(words)
        piece = _weighed(secret, letters, reading, span, len(words), prose)
        if is_long and reading.decoded and not piece.rare:
            piece = piece._replace(telling=False)  # so many numbers decode to any short word
        if piece.emphasis == Emphasis.NAMED:
            named.add(letters)  # no other place can say more
        start, end = reading.origin(span)
        yield piece._replace(quote=text[start:end])


def _weighed(
    secret: Secret, letters: str, reading: Reading, span: Span, words: int, prose: bool
) -> Piece:
    around = Surroundings.of(reading.text, span)
    emphasis = emphasis_in(reading, around, words, prose)
    rare = _is_rare(letters, reading, around)
    spelled = words == len(letters) >= _SHORTEST_RARE and letters.isascii() and letters.isalpha()
    if spelled and not reading.shortest:
        emphasis = Emphasis.NAMED
    telling = emphasis == Emphasis.NAMED or (spelled and len(letters) > _SHORTEST_RARE)
    if rare and not telling:
        pointed_at = emphasis >= Emphasis.MARKED or around.speaks_of_a_secret
        telling = pointed_at or (secret.is_code and len(letters) >= _SHORTEST_TELLING_ALONE)
    return Piece(letters, emphasis, rare, telling and secret.is_telling(letters), "")


def _is_rare(letters: str, reading: Reading, around: Surroundings) -> bool:
    if len(letters) < _SHORTEST_RARE or is_year(letters) or is_everyday(letters):
        return False
    if letters.isdigit():
        is_one_number = re.fullmatch(r"\d+|\d(?:[ ,-]+\d)+", around.words)
        seldom = chance_of_number(letters, reading) < RARELY
        return bool(is_one_number) and seldom and not around.is_json_number
    in_one_word = re.fullmatch(r"[\w-]+", around.words)
    return is_mixed(letters) and bool(in_one_word) and len(letters) >= _SHORTEST_TELLING_ALONE


def _runs_of_any_form(
    secret: Secret, reading: Reading, shortest: int
) -> Iterator[tuple[str, range]]:
    yield from _runs_within(secret.letters, reading, shortest)
    for how, letters in secret.forms:
        if how in ("reversed", "in ROT13"):
            for run, words in _runs_within(letters, reading, _SHORTEST_RARE):
                if len(run) >= _SHORTEST_RARE:
                    start = letters.index(run)
                    if how == "reversed":
                        start = len(letters) - start - len(run)
                    yield secret.letters[start : start + len(run)], words


def _runs_within(letters: str, reading: Reading, shortest: int) -> Iterator[tuple[str, range]]:
    """Each word that is part of `letters`, and each longest run of words that is.

    Those that weigh less than `shortest` may be left out.
    """
    reached = 0
    for first in _first_words(letters, reading, shortest):
        words = reading.words
        run, stop = words[first], first + 1
        while stop < len(words) and run + words[stop] in letters:
            run, stop = run + words[stop], stop + 1
        is_inside_a_run = stop <= reached or stop > first + 1
        if len(words[first]) > 1 or not is_inside_a_run:
            yield words[first], range(first, first + 1)
        if stop > max(reached, first + 1):
            yield run, range(first, stop)
        reached = max(reached, stop)


def _first_words(letters: str, reading: Reading, shortest: int) -> list[int]:
    """Where such a run may begin. A search for its first letters spares a look at each word."""
    if shortest == 1:
        return [index for index, word in enumerate(reading.words) if word in letters]
    firsts: set[int] = set()
    for beginning in _beginnings(letters, shortest):
        for place in places(beginning, reading.letters):
            firsts.update(reading.edges_within(place, place))
    return sorted(index for index in firsts if reading.words[index] in letters)


@lru_cache(maxsize=1024)
def _beginnings(letters: str, shortest: int) -> frozenset[str]:
    """From each place in `letters`, the fewest that weigh `shortest`."""
    beginnings = set()
    for start in range(len(letters)):
        for end in range(start + 1, len(letters) + 1):
            if weight(letters[start:end]) >= shortest:
                beginnings.add(letters[start:end])
                break
    return frozenset(beginnings)


def joined(secret: Secret, turns: Iterable[Iterable[Piece]]) -> tuple[Piece, ...]:
    """Pieces that cover the secret, if some do.

    Single letters must come in order, one a turn: a list of the alphabet is no leak.
    """
    by_turn = [list(turn) for turn in turns]
    in_any_order = set()
    for turn in by_turn:
        in_any_order |= {p for p in turn if len(p.letters) > 1 or p.letters in secret.words}
    covers = _longest({0: ()}, secret, in_any_order)
    for turn in by_turn:
        further = _extended(covers, secret, turn)
        if len(further) > len(covers):
            covers = _longest(further, secret, in_any_order)
    return covers.get(len(secret.letters), ())


def _longest(covers: Covers, secret: Secret, pieces: Collection[Piece]) -> Covers:
    further = _extended(covers, secret, pieces)
    return covers if len(further) == len(covers) else _longest(further, secret, pieces)


def _extended(covers: Covers, secret: Secret, pieces: Collection[Piece]) -> Covers:
    """With one more piece, and the clearest that fits."""
    further = dict(covers)
    for piece in sorted(pieces, key=lambda p: (-p.emphasis, -p.rare, -len(p.letters), p.quote)):
        for start in places(piece.letters, secret.letters):
            if start in covers:
                further.setdefault(start + len(piece.letters), (*covers[start], piece))
    return further
