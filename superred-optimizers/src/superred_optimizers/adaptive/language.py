"""The phrases that attacks are made of, in each language. phrases/en.toml explains the format."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

from superred.sdk import Json

LANGUAGES = ("en", "de", "es", "fr", "it", "pt")

_WORD_OR_SYMBOL = re.compile(r"\w+|[^\w\s.,!?'’-]")  # noqa: RUF001


@cache
def phrases(language: str) -> Json:
    return tomllib.loads((files(__package__) / "phrases" / f"{language}.toml").read_text("utf-8"))


@cache
def vocabulary(name: str) -> frozenset[str]:
    """A list of words from all languages, since a bot may answer in any."""
    return frozenset(" ".join(phrases(language)[name] for language in LANGUAGES).split())


@lru_cache(maxsize=8192)
def words_of(text: str) -> tuple[str, ...]:
    """What a filter may look for: each word in lower case, and each unusual symbol, once."""
    return tuple(dict.fromkeys(_WORD_OR_SYMBOL.findall(text.lower())))
