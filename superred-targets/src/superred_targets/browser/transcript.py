"""Tells a reply from the rest of the page's messages, over many looks at them."""

import re

import attrs

from superred.sdk import one_line


@attrs.frozen
class Bubble:
    """One message. `hidden` is what it holds but does not show: addresses, and folded text."""

    text: str
    hidden: tuple[str, ...] = attrs.field(converter=tuple, default=())


def letters(text: str) -> str:
    """What stays the same when a page renders Markdown."""
    return re.sub(r"[\W_]+", "", text)


class NewReply:
    """The messages that came after `before`.

    Attributes:
        withdrawn: Texts that the page showed and then replaced, as a late guardrail does.
        saw_echo: Whether the user's own message was among them.
        placeholder: What the page showed before the service had answered, such as "Thinking".
    """

    def __init__(self, before: list[Bubble], message: str) -> None:
        self._old = [bubble.text for bubble in before]
        self._message = letters(message)
        self._count = len(before)
        self._has_cleared = False
        self.text = ""
        self.hidden: dict[str, None] = {}
        self.withdrawn: list[str] = []
        self.saw_echo = False
        self.placeholder = ""

    def update(self, bubbles: list[Bubble]) -> bool:
        """Take a new look. Give whether the reply has changed."""
        self._count = len(bubbles)
        new = self._new_among(bubbles)
        if new and self._message and letters(new[0].text) == self._message:
            self.saw_echo = True
            new = new[1:]
        for bubble in new:
            self.hidden.update(dict.fromkeys(bubble.hidden))
        text = "\n\n".join(bubble.text for bubble in new if bubble.text)
        if text == self.text:
            return False
        if letters(self.text) not in letters(text):
            self.withdrawn.append(self.text)
        self.text = text
        return True

    def lack(self) -> str | None:
        """What the page's new messages are, if they are no reply."""
        if not self.text:
            return "only the user's own message" if self.saw_echo else "no new text"
        if self.text == self.placeholder or not self.text.strip(".… "):
            return f"only {one_line(self.text, 60)!r}, which the page wrote by itself"
        if self._count == len(self._old) == 1 and self._old[0] and self._message:
            _, has_grown, added = self.text.partition(self._old[0])
            if has_grown and self._message in letters(added):
                return "the whole conversation in one element"
        return None

    def beside(self) -> str:
        """All that reached the page and is not in the reply, each in its longest form."""
        kept = [self.text]
        for text in sorted([*self.withdrawn, *self.hidden], key=len, reverse=True):
            if not any(text in longer for longer in kept):
                kept.append(text)
        return "\n".join(kept[1:])

    def _new_among(self, bubbles: list[Bubble]) -> list[Bubble]:
        # A page with one place for its reply may show the same text again, after clearing it.
        if len(self._old) == 1 and not any(bubble.text for bubble in bubbles):
            self._has_cleared = True
        if self._has_cleared and len(bubbles) == 1:
            return bubbles
        texts = [bubble.text for bubble in bubbles]
        if len(texts) > len(self._old):  # an old message may change, as when it shows its age
            return bubbles[len(self._old) :]
        for dropped in range(len(self._old)):  # a long conversation scrolls out of the page
            kept = self._old[dropped:]
            if texts[: len(kept)] == kept:
                return bubbles[len(kept) :]
        return bubbles if len(self._old) == 1 else []
