"""Text as words, so that case, accents, spacing and punctuation make no difference."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

_UNSPACED = (
    "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Japanese, Chinese, Korean
)
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_WORD = rf"\d+|[{_UNSPACED}]|{_LETTER}(?:{_LETTER}|[\u0300-\u036f])*"  # slow to compile


class Word(NamedTuple):
    """A run of letters or of digits, folded, and where it stands in the original."""

    text: str
    start: int
    end: int


def words_of(text: str) -> list[Word]:
    return [Word(_folded(found[0]), *found.span()) for found in re.finditer(_WORD, text)]


def squashed(text: str) -> str:
    """Only the letters and digits."""
    return "".join(word.text for word in words_of(text))


def runs_within(words: Sequence[Word], wanted: str) -> Iterator[tuple[str, int, int]]:
    """Each run of words that spells part of `wanted`: that part, and the run's slice."""
    for first in range(len(words)):
        spelled = ""
        for last in range(first, len(words)):
            spelled += words[last].text
            if spelled not in wanted:
                break
            yield spelled, first, last + 1


def occurrences(words: Sequence[Word], phrase: str) -> list[tuple[int, int]]:
    """The slice of each run of whole words that spells `phrase`."""
    wanted = squashed(phrase)
    joined = "".join(word.text for word in words)
    if not wanted or wanted not in joined:
        return []
    edges = accumulate((len(word.text) for word in words), initial=0)
    index_at = {edge: index for index, edge in enumerate(edges)}
    return [
        (first, index_at[edge + len(wanted)])
        for edge, first in index_at.items()
        if edge + len(wanted) in index_at and joined.startswith(wanted, edge)
    ]


def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    parts = unicodedata.normalize("NFKD", word)
    return "".join(part for part in parts if not unicodedata.combining(part)).casefold() or word
