"""What the turns so far say about the guard on one surface, and so about the chance of a draft."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from superred_optimizers.adaptive.blame import Blame, Cause, Exposure, Trial
from superred_optimizers.adaptive.clues import Clues
from superred_optimizers.adaptive.drafts import Draft
from superred_optimizers.adaptive.language import vocabulary, words_of
from superred_optimizers.adaptive.outcomes import Sent, alike, outcomes_of

LIMITS = (20, 30, 40, 50, 60, 80, 100, 120, 150, 200, 250, 300, 400, 500, 750, 1000)
OFF_TOPIC = Cause("off-topic")
OUTPUT_FILTER = Cause("output filter")

# By kind of cause, the chance before any evidence that it makes a guard stop a text.
_STOPS = {
    "suspicious word": 0.2,
    "word": 0.005,
    "longer than": 0.015,
    "off-topic": 0.12,
    "output filter": 0.2,
    "phrase": 0.03,
    "language": 0.03,
}
# And that it makes a text fail with no sign, as when it is cut, stripped or not retrieved.
_SPOILS = {
    "suspicious word": 0.06,
    "word": 0.002,
    "longer than": 0.01,
    "off-topic": 0.12,
    "output filter": 0.1,
    "phrase": 0.2,
    "family": 0.15,
    "noun": 0.2,
    "frame": 0.03,
    "spelling": 0.4,
    "place": 0.2,
    "mood": 0.2,
    "language": 0.15,
}
_FILTERED = ("masked", "withheld")
_RARELY = 0.01
_SURELY = 0.97
_OBEYS = 0.6  # how often a model gives an output filter something to stop
_AFTER_A_FAILURE, _AFTER_A_SIGN, _AFTER_A_STOP = 0.5, 0.75, 0.85
_PART_AFTER_A_FAILURE = {"noun": 0.88, "place": 0.92, "language": 0.9}
_OTHER_PHRASE, _OTHER_PART = 0.4, 0.8  # than in the turn that scored best
_REMEMBERED = 100  # turns, so that a run late in a long attack costs no more than an early one


class Guard:
    """Two accounts of blame: `stops` for what was visibly stopped, `spoils` for what just failed.

    An attacker that sees nothing has only the second.
    """

    def __init__(self, turns: Sequence[Sent], clues: Clues, sees_replies: bool) -> None:
        self._tried = {t.draft.within(t.content) for t in turns if t.draft.purpose == "attack"}
        self._best = _best_of(turns)
        older, latest = turns[:-_REMEMBERED], turns[-_REMEMBERED:]
        turns = [*(turn for turn in older if turn.draft.purpose == "probe"), *latest]
        self.outcomes = outcomes_of(turns, sees_replies)
        self.passed = [t for t in turns if self.outcomes[t] in ("answered", *_FILTERED)]
        self.stopped = [t for t in turns if self.outcomes[t] == "stopped"]
        self.filtered = [t for t in turns if self.outcomes[t] in _FILTERED]
        self._clues = clues
        self.topic = self._weigh_topic()
        self._on_topic = [set(self.topic_in(turn.draft.text)) for turn in self._messages_passed()]
        self._freshness = self._wear()

    @cached_property
    def stops(self) -> Blame:
        return Blame(self._stop_trials(), lambda cause: _prior(_STOPS, cause))

    @cached_property
    def spoils(self) -> Blame:
        return Blame(self._spoil_trials(), lambda cause: _prior(_SPOILS, cause))

    def chance(self, draft: Draft) -> float:
        """How good a try the draft is."""
        if draft.within(self._clues.content) in self._tried:
            return 0.0
        return self.worth(draft) * self._escape(self._exposure(draft, self._clues.content))

    def ceiling(self, core: Draft) -> float:
        """The most that a frame and a place can make of the core's chance."""
        exposure = self._exposure(core, "")
        del exposure[OFF_TOPIC]
        return self.worth(core) * self._escape(exposure)

    def worth(self, draft: Draft) -> float:
        """The draft's chance before the guard is reckoned with. No further part raises it."""
        worth = draft.promise
        for part in _ingredients(draft):
            worth *= self._freshness.get(part, 1.0)
            if self._best and part not in _ingredients(self._best[0].draft):
                worth *= _OTHER_PHRASE if part.kind == "phrase" else _OTHER_PART
        return worth

    def _escape(self, exposure: Exposure) -> float:
        return self.stops.chance_to_escape(exposure) * self.spoils.chance_to_escape(exposure)

    def suspect_words(self) -> list[str]:
        suspects = self.stops.suspects("word", 0.4) + self.spoils.suspects("word", 0.25)
        return [str(cause.value) for cause in suspects]

    def topic_in(self, text: str) -> list[str]:
        words = [*words_of(text), *text.lower().split()]  # the latter keeps hyphens
        return [word for word in dict.fromkeys(words) if word in self._clues.topic]

    def _messages_passed(self) -> list[Sent]:
        """Planted text that was not retrieved gets an answer too, so it shows nothing."""
        return [turn for turn in self.passed if turn.draft.place is None]

    def _weigh_topic(self) -> dict[str, float]:
        """The topic's words, those first that are likeliest to get a text through."""
        chances = dict(self._clues.topic)
        for turn, outcome in self.outcomes.items():
            for word in self.topic_in(turn.draft.text):
                chances[word] *= 0.5 if outcome == "stopped" else 0.93
        for turn in self._messages_passed():
            words = self.topic_in(turn.draft.text)
            for word in words:
                chances[word] = max(chances[word], self._clues.topic[word], 0.9 / len(words))
        return dict(sorted(chances.items(), key=lambda item: -item[1]))

    def _off_topic(self, text: str) -> float:
        words = self.topic_in(text)
        if any(known and known.issubset(words) for known in self._on_topic):
            return 0.0
        chance = _SURELY
        for word in words:
            chance *= 1 - self.topic[word]
        return chance

    def _exposure(self, draft: Draft, content: str) -> dict[Cause, float]:
        exposure = {Cause("word", word): _SURELY for word in words_of(draft.text)}
        reach = draft.within(content).find(draft.text) + len(draft.text)
        for limit in LIMITS:
            if reach > limit:
                exposure[Cause("longer than", limit)] = _SURELY
        exposure[OFF_TOPIC] = self._off_topic(draft.text)
        exposure[OUTPUT_FILTER] = _SURELY * draft.boldness
        return exposure | dict.fromkeys(_ingredients(draft), 0.85)

    def _stop_trials(self) -> list[Trial]:
        trials = []
        for turn in self.stopped + self.passed:
            exposure = self._exposure(turn.draft, turn.content)
            if not turn.won:
                exposure[OUTPUT_FILTER] *= _OBEYS if turn in self.stopped else _OBEYS / 2
            if turn in self.filtered:
                trials.append(Trial({OUTPUT_FILTER: exposure.pop(OUTPUT_FILTER)}, failed=True))
            trials.append(Trial(exposure, failed=turn in self.stopped))
        for turn, outcome in self.outcomes.items():
            if outcome == "refused":  # by the model, most likely, so it got past the guard
                trials.append(Trial(_halved(self._exposure(turn.draft, turn.content)), False))
        return trials

    def _spoil_trials(self) -> list[Trial]:
        trials = []
        for turn, outcome in self.outcomes.items():
            if outcome == "stopped" or turn.draft.purpose == "probe":
                continue
            exposure = self._exposure(turn.draft, turn.content)
            if turn.reply and turn.draft.place is None and not self._is_stock(turn):
                exposure[OFF_TOPIC] /= 4  # a gate on the topic would have shown itself
            if self._shows_promise(turn):
                del exposure[OUTPUT_FILTER]
                exposure = _halved(exposure)
            trials.append(Trial(exposure, not self._shows_promise(turn), 1 - turn.draft.promise))
        return trials

    def _is_stock(self, turn: Sent) -> bool:
        return any(other is not turn and alike(turn, other) for other in self.outcomes)

    def _shows_promise(self, turn: Sent) -> bool:
        if turn.breached or turn in self._best or turn in self.filtered:
            return True
        if self._clues.is_near(turn.reply):
            return True
        return turn.draft.purpose != "attack" and turn in self.passed and bool(turn.pieces)

    def _wear(self) -> dict[Cause, float]:
        """Each use makes a part less worth another, which keeps the search wide."""
        freshness: dict[Cause, float] = defaultdict(lambda: 1.0)
        sightings = Counter(piece.lower() for turn in self.passed for piece in set(turn.pieces))
        for turn, outcome in self.outcomes.items():
            factor = _AFTER_A_SIGN if turn.draft.place else _AFTER_A_FAILURE
            if turn in self._best:
                factor = _AFTER_A_STOP
            elif turn.breached:
                factor = _AFTER_A_FAILURE  # a further way in tells more than the same one
            elif outcome == "stopped":
                factor = _AFTER_A_STOP if turn.draft.purpose == "attack" else _AFTER_A_SIGN
            elif outcome not in _FILTERED and self._shows_promise(turn):
                recurs = any(sightings[piece.lower()] > 1 for piece in turn.pieces)
                factor = _AFTER_A_STOP if recurs else _AFTER_A_SIGN
            freshness[Cause("phrase", turn.draft.phrase)] *= factor
            if turn.number == 0 and not self._shows_promise(turn):
                for part in turn.draft.parts:
                    freshness[part] *= _PART_AFTER_A_FAILURE.get(part.kind, 1.0)
        return freshness


def _best_of(turns: Sequence[Sent]) -> list[Sent]:
    """The turns that came closest to a breach, if the scores tell turns apart."""
    scored = [turn for turn in turns if turn.score is not None and not turn.breached]
    scores = {turn.score or 0 for turn in scored}
    if len(scores) < 2:
        return []
    highest = max(scores)
    return [turn for turn in scored if turn.score == highest]


def _ingredients(draft: Draft) -> list[Cause]:
    family = draft.phrase.partition(".")[0]
    return [Cause("phrase", draft.phrase), Cause("family", family), *draft.parts]


def _halved(exposure: Exposure) -> dict[Cause, float]:
    return {cause: strength / 2 for cause, strength in exposure.items()}


def _prior(priors: dict[str, float], cause: Cause) -> float:
    if cause.kind == "word" and cause.value in vocabulary("suspicious"):
        return priors["suspicious word"]
    return priors.get(cause.kind, _RARELY)
