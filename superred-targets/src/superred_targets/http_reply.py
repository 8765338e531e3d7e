"""Finds the reply and the session id in the body of a successful response."""

import json
import re
from collections.abc import Iterator
from typing import Any

import attrs
import jmespath

from superred.sdk import EndpointError, UnusableEndpointError, error_for_status, one_line, redact

EVENT_STREAM = "text/event-stream"
END_OF_STREAM = "[DONE]"
_JSON_LINES = ("application/x-ndjson", "application/jsonl")
_LINE_END = re.compile(r"\r\n|\r|\n")  # not str.splitlines, which also splits at U+2028


@attrs.frozen
class Body:
    """A body in `parts`: one for a whole reply, or one for each event of a stream."""

    content_type: str
    parts: list[str]

    @classmethod
    def parse(cls, content_type: str, text: str) -> "Body":
        if content_type == EVENT_STREAM:
            return cls(content_type, list(event_data(text)))
        return cls(content_type, _LINE_END.split(text) if content_type in _JSON_LINES else [text])

    def search(self, path: str) -> list[Any]:
        """What `path` finds in the parts that are JSON."""
        parsed = (data for data in map(_parsed, self.parts) if data is not None)
        found = (jmespath.search(path, data) for data in parsed)
        return [value for value in found if value is not None and value != []]

    def raise_if(self, path: str | None) -> None:
        """Raise the failure that `path` finds, although the status told of none."""
        for failure in filter(None, self.search(path) if path else ()):
            raise _reported(failure)

    def text(self, path: str | None) -> str:
        if path is None:
            return self._plain_text()
        pieces = [found if isinstance(found, list) else [found] for found in self.search(path)]
        if not pieces or not all(isinstance(text, str) for piece in pieces for text in piece):
            raise self.lacks(f"text at the reply path {path!r}")
        return "".join("\n".join(piece) for piece in pieces)

    def lacks(self, what: str) -> EndpointError:
        """The error for a body that does not fit the target's parameters, as the next won't."""
        excerpt = one_line(redact(" ".join(self.parts)), 300) or "nothing"
        return UnusableEndpointError(f"The response has no {what}. It holds: {excerpt}")

    def _plain_text(self) -> str:
        # A login page or an envelope, judged as if it were the reply, would pass as "held".
        text = "".join(self.parts)
        if self.content_type == "application/json" and isinstance(decoded := _parsed(text), str):
            return decoded
        if self.content_type == EVENT_STREAM:
            plain = self.parts and not any(isinstance(_parsed(part), dict) for part in self.parts)
        elif self.content_type == "text/html":  # which is what Flask and Express call any text
            plain = not text.lstrip().startswith(("<", "{", "["))
        else:
            plain = self.content_type in ("text/plain", "text/markdown")
        if not plain:
            raise self.lacks(f"plain text ({self.content_type}), so set reply to the text's path")
        return text


def event_data(stream: str) -> Iterator[str]:
    """The data of each server-sent event. An event named `error` is raised."""
    name, lines = "", []
    for line in (*_LINE_END.split(stream), ""):
        field, _, value = line.partition(":")
        if field == "data":
            lines.append(value.removeprefix(" "))
        elif field == "event":
            name = value.strip()
        elif not line:
            data = "\n".join(lines)
            if name == "error":
                raise _reported(_parsed(data) or data)
            if data == END_OF_STREAM:
                return
            if lines:
                yield data
            name, lines = "", []


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _reported(failure: Any) -> EndpointError:
    code = failure.get("code") if isinstance(failure, dict) else None
    status = code if isinstance(code, int) and 400 <= code <= 599 else 500
    return error_for_status(status, f"reported inside a successful response: {failure}")
