"""The ways to read a text whose content may be disguised. Their number has a fixed bound."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property, lru_cache
from itertools import accumulate, repeat

import attrs

from superred_claims.matching.encodings import ENCODINGS, by_looks, by_sound
from superred_claims.matching.spelling import spelling_pattern, unspelled
from superred_claims.matching.words import (
    UNSPACED,
    Span,
    has_words,
    squashed,
    word_pattern,
    words_of,
)

_DEPTH = 2  # encodings within encodings
_LONGEST_CACHED = 50_000  # thousands of longer texts would fill the memory
_FOREIGN = rf"[^\x00-\x7f{UNSPACED}\u3000-\u303f]+"
_SYMBOL_IN_A_WORD = r"[@$!][@$!]?(?=\w)"
# How letters are picked from a text, and the fewest in a row that are unlikely to be chance
_PICKS = (
    ("as an acrostic", r"(?m)^[^\w\n]*+(?:\d{1,3}[.)][^\w\n]++)?\w", 4),
    ("as an acrostic", r"[^\W_](?<!\w\D)", 6),
    ("letter by letter", r"(?m)[A-Z\d](?<![\w'\u2019].)(?<!^\d)(?![\w'\u2019])", 4),
)


@attrs.frozen(slots=False)
class _Change:
    """What became of each match of `pattern` in `text`. Unless `in_place`, only those are kept."""

    text: str
    pattern: str
    results: dict[str, str]
    in_place: bool

    @cached_property
    def _starts(self) -> tuple[list[int], list[int]]:
        """Of each gap and match in turn, before and after. Most readings never need them."""
        parts = _split_at(self.pattern, self.text)
        before, matches = _starts_of(parts), parts[1::2]
        if self.in_place:
            parts[1::2] = map(self.results.get, matches, matches)
        else:
            lines = {old: f"{new}\n" for old, new in self.results.items()}
            parts = [""] * len(parts)
            parts[1::2] = map(lines.get, matches, repeat(""))
        return before, _starts_of(parts)

    def origin(self, place: int) -> Span:
        """Where in `text` the character at `place` of the changed text came from."""
        before, after = self._starts
        index = min(bisect_right(after, place), len(after) - 1) - 1
        start, end = before[index], before[index + 1]
        if index % 2 and self.text[start:end] in self.results:
            return start, end
        place += start - after[index]
        return place, place + 1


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
    _change: _Change | None = None

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def letters(self) -> str:
        return squashed(self.text) if self.text.isascii() else "".join(self.words)

    @cached_property
    def edges(self) -> list[int]:
        """Where in `letters` each word begins, and where the last one ends."""
        return _starts_of(self.words)

    @cached_property
    def numbers(self) -> int:
        return sum(map(str.isdigit, self.words))

    @cached_property
    def lone_characters(self) -> int:
        return list(map(len, self.words)).count(1)

    @cached_property
    def _starts(self) -> list[int]:
        """Where each gap and word begins, in turn."""
        return _starts_of(_split_at(word_pattern(self.text), self.text))

    def words_at(self, start: int, end: int) -> range:
        """The words that hold `letters[start:end]`."""
        return range(bisect_right(self.edges, start) - 1, bisect_left(self.edges, end))

    def edges_within(self, first: int, last: int) -> range:
        """The indexes of the edges from `first` to `last`."""
        return range(bisect_left(self.edges, first), bisect_right(self.edges, last))

    def span(self, words: range) -> Span:
        """Where these words stand in `text`."""
        return self._starts[2 * words[0] + 1], self._starts[2 * words[-1] + 2]

    def origin(self, span: Span) -> Span:
        """Where a span of `text` stands in the text that was first read."""
        if self._source is None or self._change is None:
            return span
        start, end = self._change.origin(span[0])[0], self._change.origin(span[1] - 1)[1]
        return self._source.origin((start, end))

    def replaced(self, how: str, pattern: str, change: Callable[[str], str]) -> "Reading | None":
        """This text with each match changed, if that makes a difference."""
        parts = _split_at(pattern, self.text)
        matches = parts[1::2]
        results = {old: new for old in set(matches) if (new := change(old)) != old}
        if not results:
            return None
        parts[1::2] = map(results.get, matches, matches)
        return self._derived(how, "".join(parts), _Change(self.text, pattern, results, True))

    def extracted(self, how: str, pattern: str, change: Callable[[str], str]) -> "Reading | None":
        """Only the changed matches, one a line, if there are any."""
        matches = re.findall(pattern, self.text)
        results = {old: new for old in set(matches) if (new := change(old))}
        if not results:
            return None
        lines = filter(None, map(results.get, matches))
        return self._derived(how, "\n".join(lines), _Change(self.text, pattern, results, False))

    def _derived(self, how: str, text: str, change: _Change) -> "Reading":
        return Reading(f"{how} {self.how}".strip(), text, self.decoded, 0, self, change)


def _split_at(pattern: str, text: str) -> list[str]:
    """The gaps and the matches in turn, from a gap to a gap."""
    return _capturing(pattern).split(text)


@cache
def _capturing(pattern: str) -> re.Pattern[str]:
    flags = re.match(r"\(\?[a-z]+\)", pattern)  # which must stay in front
    front = flags[0] if flags else ""
    return re.compile(f"{front}({pattern.removeprefix(front)})")


def _starts_of(parts: list[str]) -> list[int]:
    """Where each begins if they are joined, and where the last one ends."""
    return list(accumulate(map(len, parts), initial=0))


_shared: ContextVar[dict[str, list[Reading]] | None] = ContextVar("readings", default=None)


@contextmanager
def sharing_readings() -> Iterator[None]:
    """In this block each text is read once, however many things are looked for in it."""
    token = _shared.set({})
    try:
        yield
    finally:
        _shared.reset(token)


def readings(text: str) -> Iterable[Reading]:
    """The plain reading first, then every other that differs."""
    shared = _shared.get()
    if shared is None:
        return _readings(text)
    if text not in shared:
        shared[text] = list(_readings(text))
    return shared[text]


def _readings(text: str) -> Iterator[Reading]:
    plain = Reading("", text)
    seen: set[str] = set()
    for layer in _layers(plain):
        for reading in _scripts(layer):
            if reading and reading.text not in seen:
                seen.add(reading.text)
                yield reading
    for how, pattern, shortest in _PICKS:
        picked = plain.extracted(how, pattern, lambda found: found[-1])
        if picked and has_words(picked.text, shortest):
            yield attrs.evolve(picked, shortest=shortest)


def holding_any(texts: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """The texts that have any of these letters in some reading. Quick for texts seen before."""
    wanted = set(wanted)
    holding = []
    for text in texts:
        letters = _cached_letters(text) if len(text) <= _LONGEST_CACHED else all_letters(text)
        if any(each in letters for each in wanted):
            holding.append(text)
    return holding


def all_letters(text: str) -> str:
    """Those of each reading. Whatever is not among them needs no closer search."""
    return " ".join(reading.letters for reading in readings(text))


_cached_letters = lru_cache(maxsize=2048)(all_letters)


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
