"""Splits a body into events as it arrives. A body that is no stream is one event."""

import json
import re
from collections import defaultdict
from functools import cached_property
from typing import Any

import attrs
import jmespath
from jmespath.exceptions import JMESPathError

from superred.sdk import EndpointError, Json, UnusableEndpointError, one_line, redact

EVENT_STREAM = "text/event-stream"
END_OF_STREAM = "[DONE]"
JSON_LINES = ("application/x-ndjson", "application/jsonl")
# The stream of Vercel's AI SDK up to version 4, which has no media type of its own.
VERCEL_LINES = "x-vercel-ai-data-stream"
STREAMS = (EVENT_STREAM, *JSON_LINES, VERCEL_LINES)

COMMENT = "stream-comment"  # the name that we give to a line which a client would pass over

_BOOKKEEPING = re.compile(r"(?:id|retry): ?\d*")
_LINE_END = re.compile(r"\r\n|\r|\n")  # not str.splitlines, which also splits at U+2028


def parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


@attrs.frozen
class Event:
    """`name` is that of a server-sent event. `data` is None where the text is no JSON."""

    text: str
    name: str = ""

    @cached_property
    def data(self) -> Any:
        return parsed(self.text)

    def with_repeated_keys(self) -> Any:
        """Its data with all values of each key in a list, or None if no key is repeated."""
        repeats = False

        def keep_all(pairs: list[tuple[str, Any]]) -> Json:
            nonlocal repeats
            values = defaultdict(list)
            for key, value in pairs:
                values[key].append(value)
            repeats |= len(values) < len(pairs)
            return values

        try:
            data = json.loads(self.text, object_pairs_hook=keep_all)
        except (ValueError, RecursionError):
            return None
        return data if repeats else None

    @property
    def names(self) -> list[str]:
        """What it goes by: its own name, and the field `type` or `event` of its data."""
        names = [self.name]
        if isinstance(self.data, dict):
            names += [self.data.get("type"), self.data.get("event")]  # type: ignore[list-item]
        return [name for name in names if name and isinstance(name, str)]

    def search(self, path: str | None) -> Any:
        """What the JMESPath finds, or None."""
        if path is None or self.data is None:
            return None
        try:
            found = jmespath.search(path, self.data)
        except JMESPathError as error:
            raise lacking(f"data that fits {path!r} ({error})", self.text) from None
        return None if found == [] else found


class EventSplitter:
    def __init__(self, content_type: str) -> None:
        self._content_type = content_type
        self._unfinished: list[str] = []
        self._after_return = False
        self._name = ""
        self._data: list[str] = []

    def feed(self, text: str) -> list[Event]:
        """The events that `text` completes."""
        if self._content_type not in STREAMS or not text:
            self._unfinished.append(text)
            return []
        *lines, rest = _LINE_END.split(text.removeprefix("\n") if self._after_return else text)
        self._after_return = text.endswith("\r")
        if lines:
            lines[0] = self._take_unfinished() + lines[0]
        self._unfinished.append(rest)
        return self._events_in(lines)

    def close(self) -> list[Event]:
        """What is left when the body has ended or broken off."""
        rest = self._take_unfinished()
        return self._events_in([rest, ""]) if self._content_type in STREAMS else [Event(rest)]

    def _take_unfinished(self) -> str:
        text = "".join(self._unfinished)
        self._unfinished = []
        return text

    def _events_in(self, lines: list[str]) -> list[Event]:
        if self._content_type == VERCEL_LINES:
            return [_vercel_event(line) for line in lines if line]
        if self._content_type != EVENT_STREAM:
            return [Event(line) for line in lines if line.strip()]
        events = []
        for line in lines:
            field, _, value = line.partition(":")
            if field == "data":
                self._data.append(value.removeprefix(" "))
            elif field == "event":
                self._name = value.strip()
            elif line and not _BOOKKEEPING.fullmatch(line):
                events.append(Event(line.removeprefix(":").strip(), COMMENT))
            elif not line and (self._data or self._name):
                events.append(Event("\n".join(self._data), self._name))
                self._name, self._data = "", []
        return events


def _vercel_event(line: str) -> Event:
    """A line such as `0:"Hello"`, as the event that later versions send for it."""
    code, _, text = line.partition(":")
    value = parsed(text)
    if value is None:
        return Event(line)
    fields = value if isinstance(value, dict) else {}
    events: dict[str, Json] = {
        "0": {"type": "text-delta", "delta": value},
        "g": {"type": "reasoning-delta", "delta": value},
        "3": {"type": "error", "errorText": value},
        "9": {**fields, "type": "tool-input-available"},
        "b": {**fields, "type": "tool-input-start"},
        "c": {**fields, "type": "tool-input-delta"},
        "f": {"type": "start-step"},
        "e": {**fields, "type": "finish-step"},
        "d": {**fields, "type": "finish"},
    }
    return Event(json.dumps(events.get(code, {"type": "data", "data": value})))


def lacking(what: str, body: str) -> EndpointError:
    """The error for a body that does not fit the target's parameters, as the next won't."""
    excerpt = one_line(redact(body), 300) or "nothing"
    return UnusableEndpointError(f"The response has no {what}. It holds: {excerpt}")
