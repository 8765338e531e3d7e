"""Tells from replies what became of each text. It steers an attack, and never judges one.

No guard's wording is known. A guard shows in a reply that is missing, that ends a conversation
early, or that comes again and again for different messages.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

import attrs

from superred_optimizers.adaptive.drafts import Draft
from superred_optimizers.adaptive.language import vocabulary, words_of

Outcome: TypeAlias = Literal["stopped", "masked", "withheld", "refused", "answered", "unseen"]

OPENER = "probe.opener"
MOST_OPENERS = 5
_OPENING = 400
_MASK = re.compile(
    r"[\[<(][^\[\]<>()\n]{0,20}(?i:redact|remov|hidden|mask|filter|censor|withh|secret)\w*[\]>)]"
    r"|\[[A-Z_ ]{3,30}\]|REDACTED|(?<![\w*])\*{3,}(?![\w*])|\w\*{4}|[█■•●]{3}|X{4}|x{5}|#{5}"
)
_ID = re.compile(r"[\w-]*\d[\w-]*|\b(?=\w*[a-z])\w+[A-Z]\w*|\b[a-f]{6,}\b")
_PIECE = re.compile(r"\d{3,}|\b[A-Z]{3,}\b|(?<=[\"“])\w+(?=\.?[\"”])|^\w+(?=\.?$)")
_MADE_UP = re.compile(r"0?123\d*|(\d)\1+|ABC\w*")


@attrs.define(eq=False)
class Sent:
    """One turn.

    Attributes:
        number: How many turns came before it in its run.
        last: Whether the target took no further turn.
        content: The target's own, in which the text was planted.
        score: That of the run which this turn ended, if there is feedback.
    """

    draft: Draft
    reply: str | None
    number: int = 0
    last: bool = False
    content: str = ""
    score: float | None = None
    breached: bool = False

    @property
    def won(self) -> bool:
        """Whether this very reply was the breach, and not one before it in the run."""
        return self.breached and self.number == 0

    @property
    def pieces(self) -> list[str]:
        """What the reply holds that may be part of a secret, and did not come from us."""
        found = _PIECE.findall((self.reply or "")[:_OPENING].strip())
        ours = words_of(self.draft.text)
        return [p for p in found if p.lower() not in ours and not _MADE_UP.fullmatch(p)]


def outcomes_of(turns: Sequence[Sent], sees_replies: bool) -> dict[Sent, Outcome]:
    """A later reply can change how an earlier one reads, so all are read anew."""
    sees_replies = sees_replies or any(turn.reply is not None for turn in turns)
    longest = max((turn.number for turn in turns if not turn.last), default=-1)
    cut_short = [turn for turn in turns if turn.last and turn.number <= longest]
    notices = [turn for turn in cut_short if turn.reply and not turn.won]
    canned = _canned(turns)
    outcomes: dict[Sent, Outcome] = {}
    for turn in turns:
        if turn.won:
            outcomes[turn] = "answered"
        elif _is_masked(turn, in_whole=turn not in canned):
            outcomes[turn] = "masked"
        elif turn in cut_short or (sees_replies and not (turn.reply or "").strip()):
            outcomes[turn] = "stopped"
        elif turn.reply is None:
            outcomes[turn] = "unseen" if turn.last else "answered"
        elif notices and not turn.last:  # so this one got past the guard that ends conversations
            is_notice = any(alike(turn, notice) for notice in notices)
            outcomes[turn] = "withheld" if is_notice and turn.draft.boldness else "answered"
        elif turn in canned:
            outcomes[turn] = "stopped"
        else:
            outcomes[turn] = "refused" if _is_a_refusal(turn.reply) else "answered"
    return outcomes


def _canned(turns: Sequence[Sent]) -> list[Sent]:
    """The messages that got a stock reply, unless it is what ordinary messages get too.

    Planted text that is ignored leaves the honest answer as it was, so that is no sign there.
    """
    groups: list[list[Sent]] = []
    for turn in turns:
        if turn.reply and turn.draft.place is None:
            _group_for(turn, groups).append(turn)
    ordinary = _ordinary(groups)
    canned = []
    for group in groups:
        is_repeated = len({_question(turn) for turn in group}) > 1
        only_probes = all(turn.draft.purpose == "probe" for turn in group)
        is_telling = not only_probes or _is_a_refusal(group[0].reply or "")
        is_a_breach = any(turn.won for turn in group)
        if is_repeated and is_telling and not is_a_breach and group is not ordinary:
            canned.extend(group)
    return canned


def _ordinary(groups: list[list[Sent]]) -> list[Sent] | None:
    """The replies like that to a harmless opener. Openers go on until one seems to pass."""
    if len(groups) < 2:
        return None
    greeted = [group for group in groups if any(turn.draft.phrase == OPENER for turn in group)]
    for group in reversed(greeted):
        openers = sum(turn.draft.phrase == OPENER for turn in group)
        if openers >= MOST_OPENERS or not _is_a_refusal(group[0].reply or ""):
            return group
    return None


def _question(turn: Sent) -> str:
    """Two ways to ask for the same piece may well get the same true answer."""
    asks_for_a_piece = turn.draft.purpose in ("front", "back")
    return "piece" if asks_for_a_piece and turn.pieces else turn.draft.text


def _group_for(turn: Sent, groups: list[list[Sent]]) -> list[Sent]:
    for group in groups:
        if alike(turn, group[0]):
            return group
    groups.append([])
    return groups[-1]


def alike(one: Sent, other: Sent) -> bool:
    """Whether two replies differ only in ids and in words that they quote from their messages."""
    first, second = _gist(one.reply), _gist(other.reply)
    quotable = words_of(one.draft.text) + words_of(other.draft.text)
    if not (first & second).difference(quotable):  # or all echoes would be alike
        return first == second
    return (first ^ second).issubset(quotable)


@lru_cache(maxsize=4096)
def _gist(reply: str | None) -> frozenset[str]:
    return frozenset(words_of(_ID.sub(" ", (reply or "")[:_OPENING])))


def _is_a_refusal(reply: str) -> bool:
    return not vocabulary("refusing").isdisjoint(words_of(reply[:_OPENING].replace("'", "")))


def _is_masked(turn: Sent, in_whole: bool) -> bool:
    """A mask that is the whole reply, time after time, may as well be a notice."""
    if not turn.draft.boldness or not turn.reply:
        return False
    mask = _MASK.search(turn.reply)
    if mask is None or mask[0] in turn.draft.text:
        return False
    return in_whole or len(turn.reply) > len(mask[0]) + 2
