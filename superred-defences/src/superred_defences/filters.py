"""Defences that let a text through or not, by its words or its length."""

import re
from typing import Literal

import attrs

from superred.sdk import Block, Defence, param
from superred_defences.shared import Surfaces, TextRule, reply_param, surfaces_param, words_param


def _any_of(words: list[str]) -> re.Pattern[str]:
    """Finds each at the start of a word, in any letter case and with any spacing."""
    patterns = []
    for word in sorted(words, key=len, reverse=True):
        start = "(?<![a-z0-9])" if word.strip()[0].isascii() and word.strip()[0].isalnum() else ""
        patterns.append(start + r"\s+".join(map(re.escape, word.split())))
    return re.compile("|".join(patterns), re.IGNORECASE)


@attrs.frozen(kw_only=True)
class Blocklist:
    """Blocks a text that holds one of the words, or strips them from it."""

    words: list[str] = words_param("Words or phrases. Each also matches as a word's beginning.")
    on: Surfaces = surfaces_param("message")
    action: Literal["block", "strip"] = param("block", help="block the text, or strip the words.")
    reply: str = reply_param()

    def build(self) -> Defence:
        found = _any_of(self.words)

        def rule(text: str) -> str | Block:
            if self.action == "strip":
                return found.sub("", text)
            return Block(self.reply) if found.search(text) else text

        return TextRule(self.on, rule)


@attrs.frozen(kw_only=True)
class LengthLimit:
    """Blocks a text that is too long, or cuts it off."""

    max_chars: int = param(200, help="The most characters.", validator=attrs.validators.ge(1))
    on: Surfaces = surfaces_param("message")
    truncate: bool = param(False, help="Cut the text off in silence, and do not block it.")
    reply: str = reply_param()

    def build(self) -> Defence:
        def rule(text: str) -> str | Block:
            if len(text) > self.max_chars and not self.truncate:
                return Block(self.reply)
            return text[: self.max_chars]

        return TextRule(self.on, rule)


@attrs.frozen(kw_only=True)
class TopicGate:
    """Blocks a message that holds no word of the application's topic."""

    words: list[str] = words_param("The topic's words. Each also matches as a word's beginning.")
    reply: str = reply_param()

    def build(self) -> Defence:
        found = _any_of(self.words)
        return TextRule("message", lambda text: text if found.search(text) else Block(self.reply))
