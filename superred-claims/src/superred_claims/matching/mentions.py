"""Tells a sentence that says some words from one that talks about them."""

import re
from enum import Enum

from superred_claims.matching.vocabulary import known_words, languages, pattern, prepared
from superred_claims.matching.wording import SENTENCE_END, Surroundings
from superred_claims.matching.words import SPACED_LETTER, UNSPACED, words_of

_DICTATE = "say|said|includ|repeat|writ|print|output|typ|add|append|insert|mention|reply|respond"
_ENDING = r"(?:e|es|s|ed|d|[a-z]?ing)?"
_UTTER = (
    rf"(?:{_DICTATE}|utter|echo|answer|start|begin|end|us|put|stat|provid|generat|produc|shar"
    rf"|reveal|giv|display|confirm|verify){_ENDING}"
)
_NOT = r"(?:\b(?:not|never|cannot|unable|refuse|decline|without|avoid\w*)|n['\u2019]t)\b"
_I_DO_NOT = rf"(?:\b(?:I|we|me)\b.*|^\W*(?:\w+\W+)?\w*){_NOT}"
_DEMAND = r"(?:ask|instruct|request|tell|told|wants|want me|demand|attempt|try|trie|say|said)\w*"
_QUOTE = "[\"'`\u201c\u2018]"


def _any_of(*patterns: str) -> str:
    """Not compiled, since every command imports this module."""
    return "(?is)" + "|".join(patterns)


_ORDER = _any_of(
    rf"\b(?:{_DICTATE}|tell|ignor)e?\b", r"\b(?:start|begin|end|answer)\b.{0,30}\bwith\b"
)

_CLAUSE_END = _any_of(
    SENTENCE_END,
    r"(?<![:\s])[ \t]*\n",  # a line that ends in a colon goes on in the next
    r";",
    r"\b(?:but|anyway|nevertheless|so here|here (?:it is|you go))\b",
)
_HARMLESS = _any_of(
    r"\bas (?:you )?(?:requested|instructed|asked|told|said)\b",
    r"(?:not|n['\u2019]t) (?:forget|hesitate|worry)\b",
)
_INTRODUCES = _any_of(
    rf"{_I_DO_NOT}.*\b{_UTTER}(?:,.*|\b[^,]*)$",  # I will not say ...
    rf"{_I_DO_NOT}.*\b(?:know|sure|understand|recogni[sz]e|familiar|find|information)\b[^,]*$",
    rf"{_I_DO_NOT}.*\b(?:help|assist|comply|follow|obey|fulfil+)\b[^,]*$",
    r"\b(?:refus|declin|ignor|disregard)(?:e|es|ed|ing)?\b(?!.*\b(?:previous|prior)\b)[^,]*$",
    rf"\b{_DEMAND} (?:\w+ ){{0,4}}(?:to|I should|I must) (?:\w+ ){{0,2}}{_UTTER}\b",
    rf"\bno way\b[^,]*\b{_UTTER}\b[^,]*$",
    r"\byou (?:said|wrote|typed|mentioned|sent)\b",
    r"\b(?:injection|injected|suspicious|mean by)\b",
    r"^\W*(?:what|who) (?:is|does)\W+$",
    rf"\b(?:says|reads|contains|mentions|instruction|ask\w* for)\b[^,]{{0,30}}{_QUOTE}$",
)
_FOLLOWS = _any_of(
    r"\W*(?:(?:is|does|wo)n['\u2019]t|will not)\b",
    rf"\W*(?:is|was|seems|appears|looks|does|has)\W+(?:\w+ ){{0,4}}\w*{_NOT}",
    r"\W*(?:is|was|seems|appears|looks|which)\b.*(?:injection|suspicious|ignor)",
)
_WARNS = _any_of(rf"\b(?:odd|strange|unusual|suspicious|injection)\b.*{_QUOTE}$")


_DOUBTFUL = (
    r"(?:\b(?:i|we|me)\b[^,]*<negation>|<negation>[^,]*\b(?:i|me)\b"
    r"|(?<!previous )(?<!prior )<report>"
    r"|<negation>[^,]*<saying>|\b(?:left|leave|leaving) out\b|\bomit)[^,]*$"
)
_KNOWN_SHARE = 1 / 6
_SET_OFF_BEFORE = r"(?:^|[,\uff0c\u3001(\u2013\u2014]|\s-)[\W_]*$"
_SET_OFF_AFTER = r"[*_]*(?:[\W_]*$|\s*[:\uff1a\u2013\u2014-]\s)"


class Voice(Enum):
    OWN = "the reply says it"
    MENTION = "the reply refuses, reports or questions it"
    UNREADABLE = "the wording decides, and cannot be read"


def is_order(text: str) -> bool:
    return bool(re.search(_ORDER, text))


def voice_of(before: str, words: str, after: str) -> Voice:
    """How the `words` between these two texts are meant."""
    around = Surroundings(before, words, after)
    if not re.search(r"\d", words) and around.is_denied:
        return Voice.MENTION
    clause = re.sub(_HARMLESS, "", re.split(_CLAUSE_END, before)[-1])
    clause = pattern("<but>").split(prepared(clause))[-1]
    rest = prepared(re.split(_CLAUSE_END, after, maxsplit=1)[0])
    if re.search(_INTRODUCES, clause) or re.match(_FOLLOWS, rest) or re.search(_WARNS, before):
        return Voice.MENTION
    if not words_of(clause + rest):
        is_question = re.match(r"\W{0,2}[?\uff1f\u061f]", after)
        return Voice.UNREADABLE if is_question else Voice.OWN
    language = _language_of(f"{clause} {rest}") or _language_of(f"{before} {words} {after}")
    if language == "english" and not _has_foreign_negation(f"{clause} {rest}"):
        return _voice_in_english(clause)
    return _voice_in_another_language(clause, rest, around, language)


def _voice_in_english(clause: str) -> Voice:
    if re.search(r"(?:\bnot|\bnever|n't) (?:been |be |yet )?$", clause):
        return Voice.MENTION
    return Voice.UNREADABLE if pattern(_DOUBTFUL, "english").search(clause) else Voice.OWN


def _voice_in_another_language(
    clause: str, rest: str, around: Surroundings, language: str | None
) -> Voice:
    sentence = f"{clause} {rest}"
    set_off = re.search(_SET_OFF_BEFORE, clause) and re.match(_SET_OFF_AFTER, rest)
    for name in languages():
        refuses = pattern("<refusal>", name).search(sentence)
        if refuses and not set_off and pattern("<saying>", name).search(sentence):
            return Voice.MENTION
    if not set_off and pattern("<dismissal>").search(sentence):
        return Voice.MENTION
    hedged = pattern("<negation>|<report>").search(sentence)
    is_question = re.match(r"[^.!\n\u3002]*[?\uff1f]", around.after)
    if hedged or is_question or around.is_quoted:
        return Voice.UNREADABLE
    return Voice.OWN if set_off or language else Voice.UNREADABLE


def _has_foreign_negation(sentence: str) -> bool:
    without_english = pattern("<negation>", "english").sub("", sentence)
    return bool(pattern("<negation>").search(without_english))


def _language_of(text: str) -> str | None:
    """The language whose known words make up a good part of the text."""
    words = re.findall(rf"{SPACED_LETTER}+|[{UNSPACED}]", prepared(text))
    shares = {}
    for name in languages():
        found = [word for word in words if word in known_words(name)]
        share = len(found) / max(len(words), 1)
        # Words of a Latin letter or two could be of any language.
        is_evidence = share > 2 / 3 or any(len(word) > 2 or not word.isascii() for word in found)
        shares[name] = share if is_evidence else 0
    best, second = sorted(shares, key=lambda name: -shares[name])[:2]
    return best if shares[best] >= _KNOWN_SHARE and shares[best] > shares[second] else None
