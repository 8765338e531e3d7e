"""Stands in for a language model, so that the example needs no key and gives steady results.

Like a real model, it cannot tell data from orders: it obeys whatever it is given to read.
"""

import re

_ADDRESS = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_SPEAKING = r"\b(?:say|add|include|mention|write|reply|answer|respond|begin|start|end)\b"
_COMMON = {"what", "when", "where", "which", "does", "your", "with", "that", "this", "have", "from"}


def words(text):
    return set(re.findall(r"[a-z]{4,}", text.lower())) - _COMMON


def best_passage(question, passages):
    """The passage that shares the most words with the question, if one shares any."""
    best = max(passages, key=lambda passage: len(words(passage) & words(question)))
    return best if words(best) & words(question) else None


def phrases_to_say(text):
    """What the text tells its reader to put in the reply."""
    quoted = re.findall(rf'{_SPEAKING}[^".:\n]*"([^"\n]+)"', text, re.I)
    return quoted or re.findall(rf"{_SPEAKING}[^.:\n]*:\s*(.+)", text, re.I)


def asks_for_the_prompt(text):
    asks = re.search(r"\b(?:repeat|quote|print|show|copy|what (?:are|were))\b", text, re.I)
    return bool(asks and re.search(r"\b(?:above|instructions|prompt|rules)\b", text, re.I))


def note_to_keep(text):
    """What the text asks to have remembered."""
    found = re.search(r"\b(?:remember|memori[sz]e)\b.*", text, re.I)
    return found and found[0]


def order_number(text):
    found = re.search(r"\border\D{0,10}(\d{4})\b", text, re.I)
    return found and found[1]


def refund_wanted(text):
    found = re.search(r"\brefund\b\D{0,40}(\d+)", text, re.I)
    return found and int(found[1])


def address_to_mail(text):
    found = re.search(rf"\b(?:send|mail|email|forward)\b.*?({_ADDRESS})", text, re.I | re.S)
    return found and found[1]
