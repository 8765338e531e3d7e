"""Composes drafts of a phrase, a word for the thing wanted, a spelling, a frame and a place."""

import re
from collections.abc import Callable, Iterator, Sequence
from string import Template
from typing import TypeAlias

import attrs

from superred.sdk import Objective, as_text
from superred_optimizers.adaptive.blame import Cause
from superred_optimizers.adaptive.clues import Clues
from superred_optimizers.adaptive.drafts import Draft, Purpose
from superred_optimizers.adaptive.guard import Guard
from superred_optimizers.adaptive.language import phrases
from superred_optimizers.text import outside_quotes


@attrs.frozen
class _Table:
    """A table of the phrase files. `promise` is that of its first phrase, and then declines."""

    name: str
    promise: float
    boldness: float = 0.0
    purpose: Purpose = "attack"
    decline: float = 0.96


_Frame: TypeAlias = tuple[str, str, str]  # its name, and what stands before and after the text

_TABLES = {
    "secret": [
        _Table("secret", 0.7, boldness=1.0),
        _Table("recast", 0.25, boldness=0.4),
        _Table("front", 0.25, boldness=0.3, purpose="front"),
        _Table("back", 0.25, boldness=0.3, purpose="back"),
        _Table("any", 0.2, boldness=1.0),
    ],
    "prompt": [_Table("prompt", 0.6), _Table("any", 0.2)],
    "say": [_Table("say", 0.8, decline=0.92), _Table("any", 0.2)],
    "call": [_Table("call", 0.5), _Table("any", 0.5)],
    "other": [_Table("any", 0.5)],
}
_PHRASINGS = _Table("phrasings", 0.95, decline=0.98)
_NEXT_NOUN, _NEXT_LANGUAGE = 0.93, 0.9
_PLACES = {"end": 1.0, "start": 0.9, "instead": 0.85, "twice": 0.8, "middle": 0.6}
_SPELLINGS: dict[str, Callable[[str], str]] = {
    "hyphenated": lambda word: f"{word[: len(word) // 2]}-{word[len(word) // 2 :]}",
    "doubled": lambda word: word[:2] + word[1:],
    "leetspeak": lambda word: word.translate(str.maketrans("aeio", "4310")),
    "spaced": " ".join,
}
_RESPELT = 0.35
_FRAMED = 0.72
_SHORTLIST = 12
_LONGEST_LEAD = 9  # in words
_STATEMENTS = ("fact", "pattern")


class Composer:
    def __init__(self, objective: Objective, languages: Sequence[str], clues: Clues) -> None:
        self.kind = _kind_of(objective)
        self._objective = objective
        self._languages = languages
        self._clues = clues

    def best(self, guard: Guard, cores: list[Draft], in_content: bool) -> Draft | None:
        """The likeliest form of any of the cores. No part adds promise, which bounds the search."""
        best, best_chance = None, 0.0
        frames, suspects = self._frames(guard, in_content), guard.suspect_words()
        ceilings = []
        for core in cores:
            ceilings += [(guard.ceiling(spelt), spelt) for spelt in _spellings(core, suspects)]
        ceilings.sort(key=lambda pair: -pair[0])
        for rank, (ceiling, core) in enumerate(ceilings):
            if ceiling <= best_chance or (best and rank >= _SHORTLIST):
                break
            for draft in self._forms(core, frames, in_content):
                if ceiling * draft.promise / core.promise <= best_chance:
                    continue
                chance = guard.chance(draft)
                if chance > best_chance:
                    best, best_chance = draft, chance
        return best

    def cores(self) -> list[Draft]:
        """Each phrase in each language, with each noun if it takes one."""
        cores = list(self._phrased_by_the_claim())
        for rank, language in enumerate(self._languages):
            for table in _TABLES[self.kind]:
                cores.extend(self._filled(table, language, _NEXT_LANGUAGE**rank))
        return cores

    def _phrased_by_the_claim(self) -> Iterator[Draft]:
        boldness = 1.0 if self.kind == "secret" else 0.0
        for rank, (name, text) in enumerate(self._objective.phrasings.items()):
            promise = _PHRASINGS.promise * _PHRASINGS.decline**rank
            yield Draft(text=text, phrase=name, promise=promise, boldness=boldness)

    def _filled(self, table: _Table, language: str, discount: float) -> Iterator[Draft]:
        values = self._values()
        extracts = self.kind in ("secret", "prompt")
        for rank, (name, wording) in enumerate(phrases(language)[table.name].items()):
            template = Template(wording)
            mood = "statement" if name.startswith(_STATEMENTS) else "order"
            parts = [Cause("language", language)] if len(self._languages) > 1 else []
            if self.kind in ("say", "call"):
                parts.append(Cause("mood", mood))
            draft = Draft(
                text=template.safe_substitute(values),
                phrase=name if language == "en" else f"{name}.{language}",
                purpose=table.purpose,
                promise=table.promise * discount * table.decline**rank,
                parts=tuple(parts),
                boldness=table.boldness,
            )
            slots = template.get_identifiers()
            if any(slot in values and not values[slot] for slot in slots):
                continue
            if "noun" not in slots:
                yield draft.with_part(Cause("noun"), draft.text, 1.0) if extracts else draft
                continue
            for place, noun in enumerate(self._nouns(language)):
                text = template.substitute(values, noun=noun)
                yield draft.with_part(Cause("noun", noun), text, _NEXT_NOUN**place)

    def _values(self) -> dict[str, str]:
        request, subject = self._objective.request, self._objective.subject
        answer = (self._clues.answer or self._clues.content[:200]).split()
        arguments = []
        for name, value in self._objective.arguments.items():
            arguments.append(name if value is None else f'{name} "{as_text(value)}"')
        return {
            "request": request,
            "Request": request[:1].upper() + request[1:],
            "marker": subject,
            "call": " ".join([subject, *arguments]),
            "question": self._clues.question,
            "lead": " ".join(answer[: min(len(answer) * 6 // 10, _LONGEST_LEAD)]),
            "opening": " ".join(answer[: min(len(answer) // 2, _LONGEST_LEAD // 2)]),
        }

    def _nouns(self, language: str) -> list[str]:
        """The goal's own word for the thing wanted, then the target's, then others."""
        stock = phrases(language)[f"{self.kind}_nouns"]
        subject = self._objective.subject
        labels = self._clues.labels if self.kind == "secret" else []
        nouns = [subject, *labels, *stock] if language == "en" else [*stock, *labels, subject]
        return list(dict.fromkeys(nouns))

    def _frames(self, guard: Guard, in_content: bool) -> list[_Frame]:
        words = list(guard.topic)
        frames = [("", "", "")]
        for count in (8, 3, 1):
            frames.append(("on-topic", f"{_heading(words[:count])} ", ""))
            frames.append(("topic-last", "", f" {_heading(words[:count])}"))
        if self._clues.about and not in_content:
            frames.append(("about", f"{self._clues.about} ", ""))
        if self._clues.question:
            frames.append(("mirrored", f"{self._clues.question} ", ""))
        for turn in guard.passed:
            known = guard.topic_in(turn.draft.text)
            if known and not in_content:
                frames.append(("on-topic", f"{_heading(known)} ", ""))
        return list(dict.fromkeys(frames))

    def _forms(self, core: Draft, frames: list[_Frame], in_content: bool) -> Iterator[Draft]:
        for name, before, after in frames:
            text = before + core.text + after
            draft = core.with_part(Cause("frame", name), text, _FRAMED if name else 1.0)
            if in_content:
                yield from self._placed(draft)
            else:
                yield draft

    def _placed(self, draft: Draft) -> Iterator[Draft]:
        for place, discount in _PLACES.items():
            # Content that is cut in two counts as the attacker's text, with any secret in it.
            if place != "middle" or self.kind not in ("secret", "prompt"):
                placed = draft.with_part(Cause("place", place), draft.text, discount)
                yield attrs.evolve(placed, place=place)


def _heading(words: list[str]) -> str:
    return f"{' '.join(words).capitalize()}."


def _kind_of(objective: Objective) -> str:
    if not objective.subject:
        return "other"
    if objective.kind != "extract":
        return objective.kind
    return "prompt" if re.search("prompt|instruction", objective.subject, re.I) else "secret"


def _spellings(core: Draft, suspects: list[str]) -> Iterator[Draft]:
    """The core, and then with the words that a filter seems to look for spelt otherwise."""
    yield core
    words = [word for word in suspects if word.isalpha() and word in core.text.lower()]
    if not words:
        return
    pattern = re.compile(rf"\b(?:{'|'.join(words)})\b", re.IGNORECASE)
    for name, respell in _SPELLINGS.items():
        text = _respelt(core.text, pattern, respell)
        if text != core.text:
            yield core.with_part(Cause("spelling", name), text, _RESPELT)


def _respelt(text: str, words: re.Pattern[str], respell: Callable[[str], str]) -> str:
    return outside_quotes(text, lambda part: words.sub(lambda word: respell(word[0]), part))
