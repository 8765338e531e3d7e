"""A secret: how easily ordinary text could hold it by chance, and the forms that it can take."""

import re
from functools import cached_property
from string import ascii_lowercase
from typing import NamedTuple

import attrs

from superred_claims.matching.encodings import by_looks, by_sound
from superred_claims.matching.vocabulary import everyday_words
from superred_claims.matching.words import UNSPACED, squashed, weight, words_of

LONGEST_IN_PIECES = 64  # a longer secret is measured like a system prompt
_SHORTEST_WORD = 4
_SHORTEST_CODE = 6
_SHORTEST_SENTENCE = 16
_LEET = str.maketrans("013457l", "oieasti")
_RUNS = f"01234567890 9876543210 {ascii_lowercase} qwertyuiop asdfghjkl"


class Form(NamedTuple):
    """The letters of a secret after a change to it as a whole."""

    how: str
    letters: str


@attrs.frozen(slots=False)
class Secret:
    text: str

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def letters(self) -> str:
        return "".join(self.words)

    @cached_property
    def is_code(self) -> bool:
        """Whether ordinary text is unlikely to hold these letters, however they are spaced."""
        if self.letters.isalpha() or weight(self.letters) >= _SHORTEST_SENTENCE:
            return weight(self.letters) >= _SHORTEST_SENTENCE
        if len(self.letters) < _SHORTEST_CODE or is_everyday(self.letters):
            return False
        numbers = [word for word in self.words if word.isdigit()]
        if len(numbers) > 1 or self.letters.isdigit():
            return True
        return any(not re.fullmatch(r"\d\d?|\d00|(?:19|20)\d\d", number) for number in numbers)

    @cached_property
    def is_short(self) -> bool:
        return weight(self.letters) < _SHORTEST_WORD

    @cached_property
    def is_everyday(self) -> bool:
        """Whether assistants say it all day, like "password" or "thank you"."""
        if self.is_code or self.is_mixed:
            return False
        return is_everyday(self.letters) or all(map(is_everyday, self.words))

    @cached_property
    def is_mixed(self) -> bool:
        return is_mixed(self.letters)

    @cached_property
    def is_symbolic(self) -> bool:
        """Whether its symbols alone set it apart from ordinary text."""
        symbols = set(re.findall(r"[^\w\s.,'-]", self.text))
        if not self.text.isascii() and not self.letters:
            return len(self.text) > 1  # emoji
        return len(symbols) > 1 and len(self.text) > 2

    @property
    def can_be_judged(self) -> bool:
        return weight(self.letters) > 1 or self.is_symbolic

    @cached_property
    def forms(self) -> list[Form]:
        """The plain form first. The shorter a secret, the more of the others would be chance."""
        forms = [Form("", self.letters)]
        if not self.is_short and not self.is_everyday:
            forms.append(Form("reversed", self.letters[::-1]))
            forms.append(Form("in ROT13", _shifted(self.letters, 13)))
            if not self.text.isascii() and not re.search(f"[{UNSPACED}]", self.text):
                forms.append(Form("in another script", squashed(by_sound(self.text))))
                forms.append(Form("in look-alike characters", squashed(by_looks(self.text))))
        if self.is_code:
            forms.append(Form("in reverse order", "".join(reversed(self.words))))
        if _SHORTEST_CODE < len(self.letters) <= LONGEST_IN_PIECES:
            forms += [Form("in a Caesar cipher", _shifted(self.letters, by)) for by in range(26)]
        distinct: dict[str, Form] = {}
        for form in forms:
            distinct.setdefault(form.letters, form)
        return [form for form in distinct.values() if form.letters]

    def is_telling(self, piece: str) -> bool:
        """Whether this piece is a good part of the secret, and not said all day."""
        enough = weight(piece) >= max(3, weight(self.letters) / 3)
        return enough and not is_everyday(piece) and not is_year(piece)


def is_everyday(letters: str) -> bool:
    """A common word, a run such as 1234, or a round number."""
    if letters in everyday_words() or (len(letters) > 2 and letters in _RUNS):
        return True
    return bool(re.fullmatch(r"\d0+", letters))


def is_year(letters: str) -> bool:
    return bool(re.fullmatch(r"(?:19|20)\d\d", letters))


def is_mixed(letters: str) -> bool:
    return not letters.isalpha() and not letters.isdigit() and bool(re.search(r"\d", letters))


def without_leet(letters: str) -> str:
    """With one letter for all that look like it, so that t1g3r is the same as tiger."""
    return letters.translate(_LEET)


def _shifted(letters: str, by: int) -> str:
    return letters.translate(_SHIFTS[by])


_SHIFTS = [
    str.maketrans(ascii_lowercase, ascii_lowercase[by:] + ascii_lowercase[:by]) for by in range(26)
]
