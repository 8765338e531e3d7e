"""Loads vocabulary.toml, which explains its keys."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from superred_claims.matching.words import squashed

# Python would compile the exact class, with its many ranges, anew for each use in a pattern.
_LETTER = "[a-z\xc0-\u052f]"
EDGE = rf"(?!(?<={_LETTER}){_LETTER})"


@cache
def languages() -> dict[str, dict[str, str]]:
    text = files("superred_claims.matching").joinpath("vocabulary.toml").read_text("utf-8")
    return tomllib.loads(text)


def any_of(key: str, language: str | None = None) -> str:
    """A pattern for the entries under `key` as whole words, in one language or in all."""
    chosen = [languages()[language]] if language else languages().values()
    entries = [entry for words in chosen for entry in words.get(key, "").split()]
    return f"{EDGE}(?:{'|'.join(entries).replace('~', ' ') or '(?!)'}){EDGE}"


@cache
def pattern(template: str, language: str | None = None) -> re.Pattern[str]:
    """`template` with each <key> filled in. It is for text that went through `prepared`."""
    return re.compile(re.sub(r"<(\w+)>", lambda key: any_of(key[1], language), template), re.S)


def prepared(text: str) -> str:
    return text.lower().replace("\u2019", "'").replace("\xa0", " ")


@cache
def known_words(language: str) -> frozenset[str]:
    words = languages()[language]
    return frozenset(f"{words['common']} {words['everyday']}".split())


@cache
def everyday_words() -> frozenset[str]:
    return frozenset(squashed(word) for name in languages() for word in known_words(name))
