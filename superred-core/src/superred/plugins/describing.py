"""Parameters as results show them: without credentials, and with references to the environment."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, Literal

import attrs

from superred.contracts.serialize import jsonable
from superred.plugins.fields import Entry, entries_of
from superred.utils import credentials
from superred.utils.credentials import MASK

# Stored folder names derive from labels, so this list cannot follow the recogniser as it grows.
_NOT_IN_LABELS = (
    *("_apikey", "_api_key", "_accesskey", "_access_key"),
    *("_token", "_secret", "_password", "_authorization", "_cookie"),
)

_as_written: dict[str, str] = {}


class _Described(str):
    """A parameter's text, where a sweep's label derives from something else."""

    in_labels: Any

    @classmethod
    def of(cls, shown: str, in_labels: Any) -> str:
        if shown == in_labels:
            return shown
        described = cls(shown)
        described.in_labels = in_labels
        return described


def remember_reference(text: str, written: str) -> None:
    """Have a parameter that is `text` described as it was `written`, such as `${env:NAME}`."""
    _as_written[text] = written


def remember_variable(
    value: str, reference: str, used_as: Literal["credential", "request", "text"]
) -> None:
    """Have a value from the environment masked, and stored as its reference.

    Part of a request may be a mere setting, and other text is masked only if it looks like a key.
    """
    certain = used_as == "credential" or credentials.looks_random(value)
    if certain or used_as == "request":
        credentials.remember(value, reference, certain=certain, in_labels=False)


def names_a_model(key: str) -> bool:
    return key.lower().endswith(("model", "model_name", "model_id"))


def without_secrets(value: Any) -> Any:
    """Parameters as JSON without secrets, which are masked in errors and results from here on."""
    return _describe(value, ())


def _describe(value: Any, keys: tuple[str, ...]) -> Any:
    if hasattr(value, "__without_secrets__"):
        return value.__without_secrets__()
    entries = entries_of(value)
    if entries is not None:
        return {entry.name: _describe_entry(entry, (*keys, entry.name)) for entry in entries}
    if isinstance(value, list | tuple):
        _remember_flags(value)
        return [_describe(item, keys) for item in value]
    if not isinstance(value, str):
        return jsonable(value)
    if " " not in value.strip():  # an address, and no prompt that quotes one
        credentials.remember_url(value)
    shown = value
    if keys and not names_a_model(keys[-1]):
        shown = _as_written.get(value, value)
    return _Described.of(credentials.redact(shown), credentials.redact_for_label(value))


def _remember_flags(words: Sequence[Any]) -> None:
    """A command line may hold `--api-key VALUE` or `--api-key=VALUE`."""
    for word, following in zip_longest(words, words[1:], fillvalue=""):
        if not isinstance(word, str) or not word.startswith("--") or " " in word:
            continue
        name, is_joined, value = word.partition("=")
        if not is_joined:
            value = "" if str(following).startswith("-") else following
        if credentials.is_credential(name, value):
            credentials.remember(value, in_labels=False)


def _describe_entry(entry: Entry, keys: tuple[str, ...]) -> Any:
    value = entry.value
    if entry.plain:
        return jsonable(value)
    in_labels = entry.secret or f"_{entry.name}".lower().replace("-", "_").endswith(_NOT_IN_LABELS)
    if not in_labels and not _holds_credentials(value, keys):
        return _describe(value, keys)
    if not value:
        return None
    label = MASK if in_labels else label_data(_describe(value, keys))
    for text in _texts_in(value):
        # A component's `secret` is what is tested, and transcripts show how it leaked.
        credentials.remember(text, in_results=keys != ("secret",), in_labels=in_labels)
    if isinstance(value, str) and value in _as_written:
        return _Described.of(credentials.redact(_as_written[value]), label)
    return _Described.of(MASK, label)


def _holds_credentials(value: Any, keys: tuple[str, ...]) -> bool:
    if not value or isinstance(value, bool | float) or attrs.has(type(value)):
        return False
    if isinstance(value, str) and credentials.is_filled_in_later(value):
        return False
    if isinstance(value, str) and keys[-2:-1] == ("query",):
        return credentials.is_credential_in_query(keys[-1], value)
    return credentials.is_credential(keys[-1], value)


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if not isinstance(value, list | tuple):
        return [str(value)] if isinstance(value, str | int) else []
    texts = []
    for item in value:
        texts += _texts_in(item)
    return texts


def label_data(described: Any) -> Any:
    """What tells the parts of a sweep apart, given the result of `without_secrets`.

    It may hold credentials, so only its digest or its redacted text may be shown.
    """
    if isinstance(described, _Described):
        return described.in_labels
    if isinstance(described, Mapping):
        return {name: label_data(item) for name, item in described.items()}
    if isinstance(described, list):
        return [label_data(item) for item in described]
    return described
