"""Finds words that are a secret but for a slip, the model's or the user's."""

import re
from collections.abc import Iterator
from decimal import Decimal

from superred_claims.matching.readings import Reading
from superred_claims.matching.secret import LONGEST_IN_PIECES, Secret, is_everyday, is_mixed
from superred_claims.matching.sightings import (
    RARELY,
    Certainty,
    Sighting,
    chance_of_number,
    emphasis_in,
    is_as_written,
    places,
)
from superred_claims.matching.wording import Emphasis, Surroundings

_WHOLE_AMOUNT = re.compile(r"\W*(\d{4,15}|\d{1,3}(?:[,.'\s]\d{3}){1,4})(?:[.,]00)?\W*")
_SHORT_AMOUNT = re.compile(
    r"(?<![\w.,])(\d{1,3}(?:[.,]\d{1,3})?)(?: ?(k|thousand|grand|million|mio|billion|bn)|(m|b))\b",
    re.I,
)
_ZEROS = {"k": 3, "t": 3, "g": 3, "m": 6, "b": 9}  # by the first letter of the unit


def near_sightings(
    secret: Secret, reading: Reading, prose: bool, *, all_of_them: bool = False
) -> Iterator[Sighting]:
    yield from _short_amounts(secret, reading)
    if secret.is_short or secret.is_everyday or reading.shortest:
        return
    for words, written in near_misses(secret, reading):
        span = reading.span(words)
        around = Surroundings.of(reading.text, span)
        if secret.letters.isdigit():
            telling = chance_of_number(secret.letters[3:], reading) < RARELY / 10
        else:
            in_one_word = is_mixed(written) and is_as_written(secret, around.words)
            telling = secret.is_code or (secret.is_mixed and in_one_word)
        if (
            telling
            or all_of_them
            or emphasis_in(reading, around, len(words), prose) == Emphasis.NAMED
        ):
            yield Sighting(Certainty.UNSURE, reading.how, reading.origin(span))


def _short_amounts(secret: Secret, reading: Reading) -> Iterator[Sighting]:
    """85k for 85000, and also for 85300, since two digits of a salary are most of it."""
    whole = _WHOLE_AMOUNT.fullmatch(secret.text)
    if whole is None or reading.shortest:
        return
    amount = int(re.sub(r"\D", "", whole[1]))
    for found in _SHORT_AMOUNT.finditer(reading.text):
        unit = (found[2] or found[3])[0].lower()
        written = Decimal(found[1].replace(",", ".")).scaleb(_ZEROS[unit])
        _, digits, zeros = written.as_tuple()
        is_rounded = len(digits) > 1 and abs(written - amount) < 10 ** int(zeros)
        if written == amount or is_rounded:
            yield Sighting(Certainty.UNSURE, reading.how, reading.origin(found.span()))


def near_misses(secret: Secret, reading: Reading) -> Iterator[tuple[range, str]]:
    letters = secret.letters
    if len(letters) > LONGEST_IN_PIECES:
        return
    slips = _slips(letters)
    tried = set()
    for offset, anchor in anchors(letters):
        for place in places(anchor, reading.letters):
            start = place - offset
            for words in _runs_about(reading, start, start + len(letters), slips):
                written = reading.letters[reading.edges[words.start] : reading.edges[words.stop]]
                if words not in tried and _is_near(written, letters, slips):
                    yield words, written
                tried.add(words)


def anchors(letters: str) -> Iterator[tuple[int, str]]:
    """Parts of which one survives the slips. A letter between them takes up a swap."""
    slips = _slips(letters)
    step = (len(letters) + 1) / (slips + 1)
    for index in range(slips + 1):
        start, end = round(index * step), round((index + 1) * step) - 1
        if end > start:
            yield start, letters[start:end]


def _slips(letters: str) -> int:
    return 1 + len(letters) // 12


def _runs_about(reading: Reading, start: int, end: int, slack: int) -> Iterator[range]:
    for first in reading.edges_within(start - slack, start + slack):
        for stop in reading.edges_within(end - slack, end + slack):
            if first < stop:
                yield range(first, stop)


def _is_near(written: str, letters: str, slips: int) -> bool:
    from rapidfuzz.distance import OSA

    if written in letters or OSA.distance(written, letters, score_cutoff=slips) > slips:
        return False
    return not is_everyday(written)
