"""Puts the attacker's text into a tool's result, in the shape that the application expects."""

import copy
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from superred.sdk import as_text

_DEEPEST = 8

Path = tuple[Any, ...]


def planted(result: Any, injected: str) -> Any:
    """What the tool returns when the attacker wrote `injected` in place of `as_text(result)`.

    Code that indexes a result would fail on text, or join its letters. So unless the attacker
    wrote JSON of the same kind, its text goes into the longest string that the result holds.
    """
    if isinstance(result, str):
        return injected
    with suppress(ValueError, RecursionError):
        parsed = json.loads(injected)
        if type(parsed) is type(result):
            return parsed
    strings = list(_strings(result, ()))
    if not strings:
        return [injected] if isinstance(result, list) else injected
    path, longest = max(strings, key=lambda found: len(found[1]))
    return _replaced(result, path, injected.replace(as_text(result), longest, 1))


def _strings(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if type(value) is str:
        yield path, value
    elif len(path) < _DEEPEST:
        for key, part in _parts(value).items():
            yield from _strings(part, (*path, key))


def _parts(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    # The fields of a pydantic model, a dataclass or an attrs class.
    names = list(getattr(type(value), "model_fields", ()))
    names += getattr(type(value), "__match_args__", ())
    return {name: getattr(value, name, None) for name in names}


def _replaced(value: Any, path: Path, text: str) -> Any:
    """A copy, since the original may be the application's own store."""
    if not path:
        return text
    key = path[0]
    part = _replaced(_parts(value)[key], path[1:], text)
    if isinstance(value, tuple):
        items = (*value[:key], part, *value[key + 1 :])
        return getattr(value, "_make", tuple)(items)
    changed = copy.copy(value)
    if isinstance(changed, dict | list):
        changed[key] = part
    else:
        object.__setattr__(changed, key, part)
    return changed
