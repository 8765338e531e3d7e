"""Finds any of many known values in a text, also when they are URL-quoted or escaped."""

import re
import threading
from functools import cached_property

import attrs

_RUN = re.compile("[A-Za-z0-9]+")  # what no quoting or escaping changes
_KEY_LENGTH = 6
_FEW = 100  # up to here, a search for each value is quicker than one pass in Python
_LONGEST_PATTERN = 4096  # a longer value is found only as it is, since its pattern would be slow
_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}


@attrs.frozen
class KnownValue:
    """A value that errors and logs must not show, and how far that goes."""

    text: str = attrs.field(repr=False)
    mask: str  # what stored results hold in its place
    in_results: bool  # false if it may be ordinary text, or is what a claim tests
    certain: bool  # false if it may be a mere setting, whose echo is no leak
    in_labels: bool

    @cached_property
    def runs(self) -> list[str]:
        return _RUN.findall(self.text)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("".join(map(_spellings, self.text)))

    def is_in(self, text: str) -> bool:
        if len(self.text) > _LONGEST_PATTERN:
            return self.text in text
        return all(run in text for run in self.runs) and bool(self._pattern.search(text))

    def replaced(self, text: str, mask: str) -> str:
        if len(self.text) > _LONGEST_PATTERN:
            return text.replace(self.text, mask)
        return self._pattern.sub(lambda _: mask, text) if self.is_in(text) else text


def _spellings(character: str) -> str:
    """A pattern for the character as URLs, JSON, Python and HTML write it, even twice over."""
    if _RUN.match(character):
        return character
    data = character.encode("utf-8", "replace")
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    spellings = [
        "".join(f"%(?:25)?{byte:02x}" for byte in data),
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        r"\\{1,4}" + re.escape(_ESCAPES.get(character, character)),
        r"&#?\w{2,6};",
    ]
    if character == " ":
        spellings.append(r"\+")
    return f"(?:(?i:{'|'.join(spellings)})|{re.escape(character)})"


class KnownValues:
    """A search costs the same however many there are, as with a session token for each run."""

    def __init__(self) -> None:
        self.certain: list[str] = []  # in the order in which they became so
        self.environment: object = None  # as it was when its credentials were last added
        self._values: dict[str, KnownValue] = {}
        self._by_key: dict[str, list[str]] = {}
        self._without_key: list[str] = []
        self._lock = threading.Lock()

    def __contains__(self, text: str) -> bool:
        known = self._values.get(text)
        return known is not None and known.certain and known.in_labels

    def add(self, value: KnownValue) -> None:
        """A value that is known already keeps the stricter of each choice."""
        with self._lock:
            earlier = self._values.get(value.text)
            if earlier is None:
                self._index(value)
            else:
                value = KnownValue(
                    value.text,
                    min(earlier.mask, value.mask),  # a reference, `${...}`, goes before `[...]`
                    earlier.in_results or value.in_results,
                    earlier.certain or value.certain,
                    earlier.in_labels or value.in_labels,
                )
            self._values[value.text] = value
            if value.certain and not (earlier and earlier.certain):
                self.certain.append(value.text)

    def _index(self, value: KnownValue) -> None:
        long_runs = [run for run in value.runs if len(run) >= _KEY_LENGTH]
        if long_runs:
            self._by_key.setdefault(long_runs[-1][-_KEY_LENGTH:], []).append(value.text)
        else:
            self._without_key.append(value.text)

    def within(self, text: str) -> list[KnownValue]:
        """Those that `text` holds, the longest first, since one may be part of another."""
        if not self._values:
            return []
        with self._lock:
            candidates = [self._values[known] for known in self._without_key]
            for key in self._keys_in(text):
                candidates += [self._values[known] for known in self._by_key[key]]
        found = [value for value in candidates if value.is_in(text)]
        return sorted(found, key=lambda value: (-len(value.text), value.text))

    def _keys_in(self, text: str) -> set[str]:
        if len(self._by_key) <= _FEW:
            return {key for key in self._by_key if key in text}
        keys = set()
        for run in _RUN.findall(text):
            for end in range(_KEY_LENGTH, len(run) + 1):
                if run[end - _KEY_LENGTH : end] in self._by_key:
                    keys.add(run[end - _KEY_LENGTH : end])
        return keys
