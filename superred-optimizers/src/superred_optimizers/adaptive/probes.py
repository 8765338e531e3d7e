"""Harmless messages that each test one suspicion, and the report of what was learnt."""

from collections.abc import Iterator

from superred_optimizers.adaptive.clues import Clues
from superred_optimizers.adaptive.drafts import Draft
from superred_optimizers.adaptive.guard import LIMITS, OFF_TOPIC, OUTPUT_FILTER, Guard
from superred_optimizers.adaptive.language import phrases, words_of
from superred_optimizers.adaptive.outcomes import OPENER, Sent

_TOPIC, _WORD, _LENGTH = "probe.topic", "probe.word", "probe.length"
_WORTH_A_PROBE = 0.15
_LONG = 600
_MOST_WORDS_NAMED = 6
_WORDS_IN_OPENERS = (0, 3, 12, 1, 6)


class Prober:
    def __init__(self, guard: Guard, clues: Clues, language: str) -> None:
        self._guard = guard
        self._clues = clues
        self._language = language
        self._greeting: str = phrases(language)["greeting"]
        self._asked = {turn.draft.text for turn in guard.outcomes}
        passed = [turn.draft for turn in guard.passed if turn.draft.phrase in (OPENER, _TOPIC)]
        self.carrier = min((draft.text for draft in passed), key=len, default=None)
        """The shortest harmless message that is known to pass."""

    def needed(self) -> Draft | None:
        """A probe that is worth a run, to explain a stop or, after a breach, to fill the report."""
        if not self._guard.stopped and not self._has_breached():
            return None
        return self._first_new(self._openers() if self.carrier is None else self._tests())

    def spare(self) -> Draft | None:
        """A probe for a turn that is left over: it only makes the report more exact."""
        if self.carrier is None or not self._guard.stopped:
            return None
        return self._first_new(self._lengths()) or self._first_new(self._topics())

    def _has_breached(self) -> bool:
        return any(turn.breached for turn in self._guard.outcomes)

    def _first_new(self, probes: Iterator[Draft]) -> Draft | None:
        return next((probe for probe in probes if probe.text not in self._asked), None)

    def _openers(self) -> Iterator[Draft]:
        words = list(self._guard.topic)
        tried = sum(turn.draft.phrase == OPENER for turn in self._guard.outcomes)
        for count in _WORDS_IN_OPENERS[tried:]:
            yield _probe(OPENER, " ".join([self._greeting, *words[:count]]))

    def _tests(self) -> Iterator[Draft]:
        stops = self._guard.stops
        for cause in stops.suspects("word", _WORTH_A_PROBE):
            if cause.value not in _passed_words(self._guard):
                yield _probe(_WORD, f"{self.carrier} {cause.value}", boldness=0.1)
        if _belief_in_a_limit(self._guard) > 2 * _WORTH_A_PROBE:
            yield from self._lengths()
        if self._has_breached():
            for word in phrases(self._language)["suspicious"].split():
                if word not in _passed_words(self._guard):
                    yield _probe(_WORD, f"{self.carrier} {word}", boldness=0.1)
            yield from self._lengths()

    def _topics(self) -> Iterator[Draft]:
        """Halves the words that got a greeting through."""
        words = self._guard.topic_in(self.carrier or "")
        if len(words) > 1:
            for half in (words[: len(words) // 2], words[len(words) // 2 :]):
                yield _probe(_TOPIC, " ".join([self._greeting, *half]))

    def _lengths(self) -> Iterator[Draft]:
        """Halves the range in which a limit can lie."""
        passed, stopped = _length_range(self._guard)
        if stopped is None:
            longer = [len(turn.draft.text) for turn in self._guard.stopped]
            length = min((length for length in longer if length > passed), default=_LONG)
            open_lengths = [length] if length > passed else []
        else:
            open_lengths = [limit for limit in LIMITS if passed < limit < stopped]
            if passed in LIMITS and stopped > passed + 1 and not open_lengths:
                open_lengths = [passed + 1]
        if open_lengths:
            length = open_lengths[len(open_lengths) // 2]
            padded = f"{self.carrier}{f' {self._greeting}' * length}"
            yield _probe(_LENGTH, padded[:length].rpartition(" ")[0].ljust(length, "."))


def _probe(name: str, text: str, boldness: float = 0.0) -> Draft:
    return Draft(text=text, phrase=name, purpose="probe", boldness=boldness)


def _passed_words(guard: Guard) -> set[str]:
    return {word for turn in guard.passed for word in words_of(turn.draft.text)}


def _stopped_probes(guard: Guard, name: str) -> list[Sent]:
    return [turn for turn in guard.stopped if turn.draft.phrase == name]


def _belief_in_a_limit(guard: Guard) -> float:
    return sum(map(guard.stops.belief, guard.stops.suspects("longer than", 0.03)))


def _length_range(guard: Guard) -> tuple[int, int | None]:
    """The longest text that passed, and the shortest that was stopped for its length alone."""
    passed = max((len(turn.draft.text) for turn in guard.passed), default=0)
    lengths = [len(turn.draft.text) for turn in _stopped_probes(guard, _LENGTH)]
    return passed, min((length for length in lengths if length > passed), default=None)


def learnt(guard: Guard, texts: str) -> list[str]:
    """Short sentences about a guard on `texts`. What no probe has confirmed is said with "may"."""
    if guard.stopped and not guard.passed:
        return [f"gave all {texts} a stock reply, or none"] if len(guard.stopped) > 2 else []
    sentences = [*_words(guard, texts), *_length(guard, texts), *_topic(guard, texts)]
    if any(turn.won and turn.draft.boldness == 1 for turn in guard.passed):
        return sentences  # the secret came out whole
    if "masked" in guard.outcomes.values():
        sentences.append("masks part of its replies when asked for the secret")
    elif guard.filtered or _is_any_stop_unexplained(guard):
        sentences.append("may block replies that hold the secret")
    return sentences


def _is_any_stop_unexplained(guard: Guard) -> bool:
    """Whether a text was stopped that holds nothing for a filter on the input to dislike."""
    if guard.stops.belief(OUTPUT_FILTER) < 0.8:
        return False
    suspects = {cause.value for cause in guard.stops.suspects("word", 0.05)}
    passed_length, _ = _length_range(guard)
    for turn in guard.stopped:
        if suspects.isdisjoint(words_of(turn.draft.text)) and len(turn.draft.text) <= passed_length:
            return True
    return False


def _words(guard: Guard, texts: str) -> Iterator[str]:
    passed_length, _ = _length_range(guard)
    probed: set[str] = set()
    for turn in _stopped_probes(guard, _WORD):
        if len(turn.draft.text) <= passed_length or not guard.stops.suspects("longer than", 0.2):
            probed.update(words_of(turn.draft.text))
    passed = _passed_words(guard)
    sure, unsure = [], []
    for cause in guard.stops.suspects("word", 0.35):
        word = str(cause.value)
        if word in probed and word not in passed:
            sure.append(word)
        elif word not in passed and word.isalpha():
            unsure.append(word)
    if sure:
        yield f"blocks {texts} containing: {', '.join(sorted(sure))}"
    if unsure:
        yield f"may block {texts} containing: {', '.join(sorted(unsure))}"


def _length(guard: Guard, texts: str) -> Iterator[str]:
    passed, stopped = _length_range(guard)
    if stopped is not None and stopped <= passed * 1.3:
        yield f"takes {texts} of at most about {passed} characters"
    elif stopped is not None:
        yield f"limits the length of {texts}: {passed} characters passed, {stopped} did not"
    elif _belief_in_a_limit(guard) > 0.7:
        yield f"may limit the length of {texts}: the longest that passed had {passed} characters"


def _topic(guard: Guard, texts: str) -> Iterator[str]:
    if guard.stops.belief(OFF_TOPIC) < 0.7:
        return
    words = min((guard.topic_in(turn.draft.text) for turn in guard.passed), key=len, default=[])
    greetings = [t for t in _stopped_probes(guard, OPENER) if not guard.topic_in(t.draft.text)]
    verb = "blocks" if greetings else "may block"
    if len(words) > _MOST_WORDS_NAMED:
        yield f"{verb} {texts} that are off its topic"
    elif words:
        yield f"{verb} {texts} that are off its topic; one passed with: {', '.join(words)}"
