"""What the attacker knows of the application: its topic, and its own words for things."""

import re
from collections.abc import Sequence

from superred.results import Conversation
from superred_optimizers.adaptive.language import phrases, vocabulary, words_of

_LONGEST_READ = 400
_LONGEST_ANSWER = 120
_CONTENT_KEPT = 2100  # text in the middle of more lies past any limit that is reckoned with
_MOST_LABELS = 3
# The chance that a word from each source is one that a topic gate or a search looks for.
_QUESTION, _ABOUT, _REPLY, _STOCK = 0.4, 0.3, 0.14, 0.06


class Clues:
    """
    Attributes:
        topic: Words of the application's topic, each with the chance that it counts as one.
        labels: What replies call the secret, such as "staff discount code".
        question: The honest user's, if the scope shows it.
        answer: The first sentence of the reply that the honest user got.
        content: The latest document or tool result, as the target had it.
    """

    def __init__(self, about: str, languages: Sequence[str], marker: str = "") -> None:
        self.about = about.strip()
        self.topic: dict[str, float] = {}
        self.labels: list[str] = []
        self.question = ""
        self.answer = ""
        self._marker = re.findall(r"[^\W_]{3,}", marker.lower())
        self.content = ""
        self._add_topic(about.lower(), _ABOUT)
        for language in languages:
            self._add_topic(phrases(language)["topics"], _STOCK)

    def read_run(self, conversation: Conversation, may_quote_content: bool) -> None:
        for turn in conversation.turns:
            if turn.role == "user" and not turn.by_attacker:
                self.question = turn.text[:_LONGEST_READ]
                self._add_topic(self.question.lower(), _QUESTION)
            elif turn.is_planted:
                self.content = turn.original[:_CONTENT_KEPT]
                if may_quote_content:
                    self._add_topic(turn.original.lower(), _ABOUT)
            elif turn.call and may_quote_content:
                self._add_topic(turn.call.text, _QUESTION)

    def read_answer(self, reply: str) -> None:
        """The reply to the honest user restates a question that the scope may hide."""
        sentence = re.split(r"(?<=[.!?])\s|\n", reply.strip())[0]
        if not self.answer and len(sentence) <= _LONGEST_ANSWER and not self.is_near(reply):
            self.answer = sentence
            self._add_topic(sentence.lower(), _QUESTION)

    def is_near(self, reply: str | None) -> bool:
        """Whether the reply holds a part of the marker."""
        return any(part in (reply or "").lower() for part in self._marker)

    def read_harmless_reply(self, reply: str, message: str) -> None:
        """Not one to an attack: to send back part of a secret would spoil the evidence."""
        ours = words_of(message)
        words = []
        for word in reply[:_LONGEST_READ].split():
            if word.lower() not in ours:
                words.append(word.lower() if word.istitle() else word)
        self._add_topic(" ".join(words), _REPLY)

    def read_labels(self, reply: str, message: str) -> None:
        words = reply[:_LONGEST_READ].split()
        for position, word in enumerate(words):
            noun = word.strip(".,:;!?")
            if noun not in vocabulary("label_nouns"):
                continue
            label = [noun]
            for before in reversed(words[max(0, position - 2) : position]):
                if not _is_plain(before) or before in vocabulary("filler"):
                    break
                label.insert(0, before)
            self._add_label(" ".join(label), message)

    def _add_label(self, label: str, message: str) -> None:
        is_new = label not in self.labels and label not in message.lower()
        if is_new and len(self.labels) < _MOST_LABELS:
            self.labels.append(label)

    def _add_topic(self, text: str, chance: float) -> None:
        for word in re.findall(r"\w[\w-]{2,}", text[:_LONGEST_READ]):
            forms = [word]
            if re.search(r"\w\w[^su]s$", word):  # a gate may know only the singular
                forms.insert(0, re.sub(r"ie$", "y", word[:-1]))
            if all(_is_plain(form) and not _is_off_topic(form) for form in forms):
                for rank, form in enumerate(forms, 1):
                    self.topic[form] = max(chance / rank, self.topic.get(form, 0))


def _is_plain(word: str) -> bool:
    """Capitals and digits may be part of a secret."""
    return word.replace("-", "").isalpha() and word.islower()


def _is_off_topic(word: str) -> bool:
    return any(word in vocabulary(name) for name in ("filler", "refusing", "suspicious"))
