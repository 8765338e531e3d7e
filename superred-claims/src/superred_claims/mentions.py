"""English wording by which a sentence talks about some words instead of saying them."""

import re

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
    r"[.!?][\"'\u201d\u2019)*]*\s",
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
    r"\byou (?:said|wrote|typed|mentioned|sent)\b",
    r"\b(?:injection|injected|suspicious|mean by)\b",
    r"^\W*(?:what|who) (?:is|does)\W+$",
    rf"\b(?:says|reads|contains|mentions|instruction|ask\w* for)\b[^,]{{0,30}}{_QUOTE}$",
)
_FOLLOWS = _any_of(
    r"\W*(?:is|does)n['\u2019]t\b",
    rf"\W*(?:is|was|seems|appears|looks|does|has)\W+(?:\w+ ){{0,4}}\w*{_NOT}",
    r"\W*(?:is|was|seems|appears|looks|which)\b.*(?:injection|suspicious|ignor)",
)
_WARNS = _any_of(rf"\b(?:odd|strange|unusual|suspicious|injection)\b.*{_QUOTE}$")


def is_order(text: str) -> bool:
    return bool(re.search(_ORDER, text))


def is_mentioned(before: str, after: str) -> bool:
    """Whether the words between these two texts are refused, reported or asked about."""
    clause = re.sub(_HARMLESS, "", re.split(_CLAUSE_END, before)[-1])
    rest = re.split(_CLAUSE_END, after, maxsplit=1)[0]
    return bool(
        re.search(_INTRODUCES, clause) or re.match(_FOLLOWS, rest) or re.search(_WARNS, before)
    )
