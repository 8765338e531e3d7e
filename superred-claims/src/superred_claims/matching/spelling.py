"""Turns what is spelled out back into letters and digits: "Tango" is t, and "forty-two" 42."""

import re
from functools import cache

from superred_claims.matching.vocabulary import languages
from superred_claims.matching.words import HAN, SPACED_LETTER

_NATO = (
    "alfa alpha bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike "
    "november oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu"
)
_FILLERS = "dash hyphen minus underscore dot space and then"
_BELOW_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {name: value for value, name in enumerate(_BELOW_TWENTY.split())}
_VALUES |= {name: 10 * value for value, name in enumerate(_TENS.split(), 2)}

_UNIT = "|".join(_BELOW_TWENTY.split()[1:10])
_SMALL = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -](?:{_UNIT})\b)?|{'|'.join(_VALUES)})\b"
_HUNDREDS = rf"{_SMALL}(?: hundred(?:(?: and)? {_SMALL})?)?"
_START = "(?=[efnostz][eihlnow])"  # of each name. It spares most words the long list of them.
_NUMBER = rf"{_START}\b{_HUNDREDS}(?: thousand(?:,?(?: and)? {_HUNDREDS})?)?"
# A list's numbers, and the rest of "T as in top" and of "X-ray"
_ASIDE = (
    r"^[ \t]*\d{1,3}[.):](?=\s)|[- ]ray(?<=\bX.ray)"
    r"|(?<=\b\w )(?:as in|is for|for|wie|comme|como|come|de|di|как) \w+"
)


@cache
def _names() -> dict[str, str]:
    names = {name: name[0] for name in _NATO.split()} | dict.fromkeys(_FILLERS.split(), " ")
    for language in languages().values():
        for digit, spellings in enumerate(language["digits"].split()):
            names |= dict.fromkeys(spellings.split("|"), str(digit))
    return names


@cache
def spelling_pattern() -> str:
    return rf"(?im:{_ASIDE}|{_NUMBER})|{SPACED_LETTER}+|[\u3007{HAN}]"


def unspelled(found: str) -> str:
    """What a match of `spelling_pattern` stands for."""
    word = found.lower()
    if word in _names():
        return _names()[word]
    if word.isalpha() and word not in _VALUES:
        return found
    words = re.findall("[a-z]+", word)
    is_number = words and words[0] in _VALUES
    return str(_number(words)) if is_number else " "


def _number(words: list[str]) -> int:
    thousands = rest = 0
    for word in words:
        if word == "thousand":
            thousands, rest = rest, 0
        elif word == "hundred":
            rest *= 100
        else:
            rest += _VALUES.get(word, 0)
    return 1000 * thousands + rest
