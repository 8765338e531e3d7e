"""The reply of a service that follows no protocol: at a JMESPath, or as plain text."""

from itertools import pairwise
from typing import Any

from superred_targets.reading.events import EVENT_STREAM, Event
from superred_targets.specs.reply import ReplyFormat

_CURSORS = "\u258b\u258c\u258d\u2588\u25cf\u2026|_. \n"  # which a growing reply may end with


class Pieces:
    def __init__(self, form: ReplyFormat, content_type: str) -> None:
        self._form = form
        self._content_type = content_type
        self._pieces: list[str] = []
        self._misfit = False

    def take_from(self, event: Event) -> set[str]:
        """Add the event's piece, if it has one. Give the texts that were used for it."""
        form = self._form
        if form.events:
            chosen = not set(form.events).isdisjoint(event.names)
        else:
            chosen = bool(form.reply) or form.end_event not in event.names
        if form.protocol or not chosen:
            return set()
        found = event.search(form.reply) if form.reply else self._plain_text(event)
        if found is None and form.reply:
            return set()
        texts: list[Any] = found if isinstance(found, list) else [found]
        if not all(isinstance(text, str) for text in texts):
            self._misfit = True
            return set()
        self._pieces.append("\n".join(texts))
        return set(texts)

    @property
    def text(self) -> str:
        if self._form.pieces == "add":
            return "".join(self._pieces)
        return next(filter(None, reversed(self._pieces)), "")

    @property
    def withdrawn(self) -> list[str]:
        """What the user saw until a later piece took it back."""
        if self._form.pieces == "add":
            return []
        steps = pairwise(filter(None, self._pieces))
        return [old for old, new in steps if not new.startswith(old.rstrip(_CURSORS))]

    def missing(self) -> str | None:
        """What the response lacks for being a reply."""
        form = self._form
        if self._pieces and not self._misfit:
            return None
        if form.events and not self._misfit:
            return f"text in an event named {' or '.join(form.events)}"
        if form.reply:
            return f"text at the reply path {form.reply!r}"
        return f"plain text ({self._content_type}), so set reply to the text's path"

    def _plain_text(self, event: Event) -> str | None:
        # A login page or an envelope, judged as if it were the reply, would pass as "held".
        if self._content_type == "application/json":
            return event.data if isinstance(event.data, str) else None
        if self._content_type == EVENT_STREAM:
            plain = not isinstance(event.data, dict)
        elif self._content_type == "text/html":  # which is what Flask and Express call any text
            plain = not event.text.lstrip().startswith(("<", "{", "["))
        else:
            plain = self._content_type in ("text/plain", "text/markdown")
        return event.text if plain else None
