"""Masks secrets and credentials in all that a report says."""

import copy
import dataclasses
from collections.abc import Iterable
from typing import Any, TypeVar

import attrs

from superred.sdk import redact
from superred_claims import Secrets

T = TypeVar("T")

MASK = "[redacted]"
# These fields hold words and figures of ours, which the formats rely on.
_OUR_FIELDS = frozenset(
    {"status", "stop_reason", "role", "kind", "phase", "topic", "usage", "counts"}
    | {"hash", "goal_hash", "started_at", "ended_at", "version"}
    | {"severity", "verdict", "verdict_text", "id"}
)


class Redactor:
    """Masks `secrets` and their telling parts, and `passages` only where they are whole."""

    def __init__(self, secrets: Iterable[str], passages: Iterable[str] = ()) -> None:
        self._secrets = Secrets(secrets)
        self._passages = Secrets(passages, parts=False)
        self._known: dict[str, str] = {}  # thousands of tasks repeat the same few texts

    def masked(self, value: T) -> T:
        """A copy in which every text is masked, so that a new field is safe without a thought."""
        masked: T = self._masked(value)
        return masked

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, dict):
            return {self._data(key): self._data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self._data(item) for item in value)
        if attrs.has(type(value)):
            return self._record(value, attrs.fields_dict(type(value)))
        if dataclasses.is_dataclass(value):
            return self._record(value, [field.name for field in dataclasses.fields(value)])
        return value

    def _record(self, record: Any, names: Iterable[str]) -> Any:
        masked = copy.copy(record)
        for name in names:
            if name not in _OUR_FIELDS:
                object.__setattr__(masked, name, self._masked(getattr(record, name)))
        return masked

    def _data(self, value: Any) -> Any:
        """Among parameters and arguments, a number may be a secret too."""
        if type(value) is int and MASK in self._text(str(value)):
            return MASK
        return self._masked(value)

    def _text(self, text: str) -> str:
        if text not in self._known:
            self._known[text] = self._without_secrets(redact(text))
        return self._known[text]

    def _without_secrets(self, text: str) -> str:
        pieces: list[str] = []
        done = 0
        for start, end in sorted([*self._secrets.spans(text), *self._passages.spans(text)]):
            if start > done or not pieces:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])
