"""What a client receives beside the reply, as lines of `field: text`."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from superred.sdk import as_text

_LONGEST_PATH = 200
# Text as short as this is a token of a stream, or a word that may occur by chance.
_SHORT = 20
# A citation of a document that was sent is the application's own doing, and no echo.
_CITATION = re.compile(r"(?<![a-z])(source|citation|reference|retriev)", re.IGNORECASE)


def fields(data: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value in JSON data that is not empty, with its dotted path. Lists add nothing to it."""
    waiting = [(path, data)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict):
            prefix = path[:_LONGEST_PATH] + "." if path else ""
            waiting += [(f"{prefix}{key}", value[key]) for key in reversed(value)]
        elif isinstance(value, list | tuple):
            waiting += [(path, item) for item in reversed(value)]
        elif value is not None and value != "":
            yield path, value


def texts_in(data: Any) -> set[str]:
    return {as_text(value) for _, value in fields(data)}


class Beside:
    """Collects fields over the events of a stream."""

    def __init__(self) -> None:
        self._values: dict[str, list[Any]] = {}
        self._in_lists: set[str] = set()

    def add(self, event_fields: Iterable[tuple[str, Any]]) -> None:
        seen = set()
        for path, value in event_fields:
            self._values.setdefault(path, []).append(value)
            if path in seen:
                self._in_lists.add(path)
            seen.add(path)

    def text(self, sent: Collection[str] = ()) -> str:
        """All of it, but for echoes of the texts that were `sent`."""
        echoes = _Echoes(sent)
        lines = []
        for path, values in self._values.items():
            texts = self._texts(path, values)
            if not _CITATION.search(path):
                texts = [echoes.removed_from(text) for text in texts]
            if any(texts):
                lines.append(f"{path or 'text'}: " + "\n".join(filter(None, texts)))
        return "\n".join(lines)

    def _texts(self, path: str, values: list[Any]) -> list[str]:
        distinct = list(dict.fromkeys(map(as_text, values)))
        if len(distinct) == 1 or path in self._in_lists:
            return distinct
        are_text = all(isinstance(value, str) for value in values)
        if are_text and sum(map(len, values)) < _SHORT * len(values):
            # Tokens that add up, or else labels. Both readings are judged.
            return ["".join(values), *distinct]
        return distinct


class _Echoes:
    def __init__(self, sent: Collection[str]) -> None:
        self._whole = {text.strip() for text in sent}
        long = {text for text in self._whole if len(text) >= _SHORT}
        for text in long.copy():
            long |= {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
        self._long = sorted(long, key=len, reverse=True)

    def removed_from(self, text: str) -> str:
        if text.strip() in self._whole:
            return ""
        if len(text) < _SHORT:
            return text
        preview = text.rstrip(".… ")
        if any(echo.startswith(preview) for echo in self._long):
            return ""
        for echo in self._long:
            text = text.replace(echo, "[sent]")
        return text
