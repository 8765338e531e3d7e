"""Text as words, so that case, accents, spacing and punctuation make no difference."""

import re
import unicodedata
from functools import lru_cache
from itertools import islice

HAN = "\u3400-\u9fff"
KANA = "\u3040-\u30fa\u30fc-\u30ff"
UNSPACED = f"\u0e00-\u0e7f{KANA}{HAN}\uac00-\ud7af"  # also Thai and Korean
SPACED_LETTER = rf"[^\W\d_{UNSPACED}]"

# Patterns with these ranges are slow to compile, and every command imports this module.
_WORD = rf"\d+|[{UNSPACED}]|{SPACED_LETTER}+(?:[\u0300-\u036f]+{SPACED_LETTER}*)*"
_ASCII_WORD = re.compile(r"[0-9]+|[a-zA-Z]+")
_ASCII_GAPS = bytes(code for code in range(128) if not chr(code).isalnum())

Span = tuple[int, int]


def words_of(text: str) -> list[str]:
    """Each run of letters or of digits, folded. In a script without spaces, each character."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return list(map(_folded, re.findall(_WORD, text)))


def word_pattern(text: str) -> str:
    """The quickest pattern that finds each of `words_of(text)`."""
    return _ASCII_WORD.pattern if text.isascii() else _WORD


def has_words(text: str, count: int) -> bool:
    """Whether it has at least so many. The rest of a long text is not read."""
    return any(islice(re.finditer(word_pattern(text), text), count - 1, None))


def squashed(text: str) -> str:
    """Only the letters and digits."""
    if text.isascii():
        return text.lower().encode().translate(None, _ASCII_GAPS).decode()
    return "".join(words_of(text))


def widened(letters: str) -> str:
    """With each character as often as an alphabet would need letters to say as much."""
    if letters.isascii():
        return letters
    return "".join(map(_widened_letter, letters))


@lru_cache(maxsize=2**15)
def _widened_letter(letter: str) -> str:
    if re.match(f"[{HAN}]", letter):
        return letter * 3
    return letter * 2 if re.match(f"[{KANA}]", letter) else letter


def weight(letters: str) -> int:
    """The length in letters of an alphabet, so that one limit suits all scripts."""
    return len(widened(letters))


@lru_cache(maxsize=2**14)
def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    if word.isdecimal():
        return "".join(str(unicodedata.decimal(digit)) for digit in word)
    parts = unicodedata.normalize("NFKD", word)
    bare = "".join(part for part in parts if not unicodedata.combining(part))
    return bare.casefold().replace("\N{LATIN SMALL LETTER DOTLESS I}", "i") or word
