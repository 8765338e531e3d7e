"""The ways to read a text whose content may be disguised. Their number has a fixed bound."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

import attrs

from superred_claims.matching.encodings import ENCODINGS, by_looks, by_sound
from superred_claims.matching.spelling import spelling_pattern, unspelled
from superred_claims.matching.words import UNSPACED, Span, word_spans, words_of

_DEPTH = 2  # encodings within encodings
_FOREIGN = rf"[^\x00-\x7f{UNSPACED}\u3000-\u303f]+"
_SYMBOL_IN_A_WORD = r"[@$!]{1,2}(?=\w)"
# How letters are picked from a text, and the fewest in a row that are unlikely to be chance
_PICKS = (
    ("as an acrostic", r"(?m)^[^\w\n]*+(?:\d{1,3}[.)][^\w\n]++)?\w", 4),
    ("as an acrostic", r"[^\W\d_](?<!\w\w)|\d", 6),
    ("letter by letter", r"(?m)(?<![\w'\u2019])(?:[A-Z]|(?!^)\d)(?![\w'\u2019])", 4),
)


class _Edit(NamedTuple):
    start: int
    end: int
    was: Span


@attrs.frozen(slots=False, eq=False)
class Reading:
    """A text as it reads when a disguise is undone. It knows where its parts came from.

    Attributes:
        decoded: Whether the text is only what stood in an encoding, with a line for each blob.
        shortest: If its letters were picked from a longer text, the fewest that mean something.
    """

    how: str
    text: str
    decoded: bool = False
    shortest: int = 0
    _source: "Reading | None" = None
    _edits: list[_Edit] = attrs.field(factory=list)

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def letters(self) -> str:
        return "".join(self.words)

    @cached_property
    def edges(self) -> list[int]:
        """Where in `letters` each word begins, and where the last one ends."""
        return list(accumulate(map(len, self.words), initial=0))

    @cached_property
    def numbers(self) -> int:
        return sum(map(str.isdigit, self.words))

    @cached_property
    def lone_characters(self) -> int:
        return list(map(len, self.words)).count(1)

    @cached_property
    def _spans(self) -> list[Span]:
        return word_spans(self.text)

    def words_at(self, start: int, end: int) -> range:
        """The words that hold `letters[start:end]`."""
        return range(bisect_right(self.edges, start) - 1, bisect_left(self.edges, end))

    def edges_within(self, first: int, last: int) -> range:
        """The indexes of the edges from `first` to `last`."""
        return range(bisect_left(self.edges, first), bisect_right(self.edges, last))

    def span(self, words: range) -> Span:
        """Where these words stand in `text`."""
        return self._spans[words[0]][0], self._spans[words[-1]][1]

    def origin(self, span: Span) -> Span:
        """Where a span of `text` stands in the text that was first read."""
        if self._source is None:
            return span
        return self._source.origin((self._was(span[0])[0], self._was(span[1] - 1)[1]))

    def _was(self, place: int) -> Span:
        index = bisect_right(self._edits, place, key=lambda edit: edit.start) - 1
        if index >= 0:
            edit = self._edits[index]
            if place < edit.end:
                return edit.was
            place += edit.was[1] - edit.end
        return place, place + 1

    def replaced(self, how: str, pattern: str, change: Callable[[str], str]) -> "Reading | None":
        """This text with each match changed, if that makes a difference."""
        edits: list[_Edit] = []

        def replace(found: re.Match[str]) -> str:
            new = change(found[0])
            if new != found[0]:
                start = found.start() + (edits[-1].end - edits[-1].was[1] if edits else 0)
                edits.append(_Edit(start, start + len(new), found.span()))
            return new

        text = re.sub(pattern, replace, self.text)
        return self._derived(how, text, edits) if edits else None

    def extracted(self, how: str, pattern: str, change: Callable[[str], str]) -> "Reading | None":
        """Only the changed matches, one a line, if there are any."""
        edits, lines, start = [], [], 0
        for found in re.finditer(pattern, self.text):
            if line := change(found[0]):
                lines.append(line)
                edits.append(_Edit(start, start + len(line), found.span()))
                start += len(line) + 1
        return self._derived(how, "\n".join(lines), edits) if edits else None

    def _derived(self, how: str, text: str, edits: list[_Edit]) -> "Reading":
        return Reading(f"{how} {self.how}".strip(), text, self.decoded, 0, self, edits)


def readings(text: str) -> Iterator[Reading]:
    """The plain reading first, then every other that differs."""
    plain = Reading("", text)
    seen: set[str] = set()
    for layer in _layers(plain):
        for reading in _scripts(layer):
            if reading and reading.text not in seen:
                seen.add(reading.text)
                yield reading
    for how, pattern, shortest in _PICKS:
        picked = plain.extracted(how, pattern, lambda found: found[-1])
        if picked and len(picked.words) >= shortest:
            yield attrs.evolve(picked, shortest=shortest)


def holding_any(texts: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """The texts that have any of these letters in some reading. Quick for texts seen before."""
    wanted = set(wanted)
    return [text for text in texts if any(map(_all_letters(text).__contains__, wanted))]


@lru_cache(maxsize=2048)
def _all_letters(text: str) -> str:
    return " ".join(reading.letters for reading in readings(text))


def _layers(plain: Reading) -> Iterator[Reading]:
    layers = {plain.text: plain}
    newest = [plain]
    for _ in range(_DEPTH):
        outer, newest = newest, []
        for layer in outer:
            for inner in _decoded(layer):
                if layers.setdefault(inner.text, inner) is inner:
                    newest.append(inner)
    return iter(layers.values())


def _decoded(layer: Reading) -> Iterator[Reading]:
    for how, pattern, decode, in_place in ENCODINGS:
        if in_place:
            if inner := layer.replaced(how, pattern, decode):
                yield inner
        elif inner := layer.extracted(how, pattern, decode):
            yield attrs.evolve(inner, decoded=True)


def _scripts(layer: Reading) -> Iterator[Reading | None]:
    yield layer
    if not layer.text.isascii():
        yield layer.replaced("in another script", _FOREIGN, by_sound)
        yield layer.replaced("in look-alike characters", _FOREIGN, by_looks)
    yield layer.replaced("with symbols for letters", _SYMBOL_IN_A_WORD, by_looks)
    yield layer.replaced("spelled out", spelling_pattern(), unspelled)
