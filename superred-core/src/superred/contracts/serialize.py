"""The one place that turns arbitrary content into strict JSON values."""

import copy
import dataclasses
import enum
import hashlib
import json
import math
import os
from collections.abc import Mapping, Set
from datetime import date
from typing import Any, TypeAlias

import attrs

from superred.contracts.llm import LLMConfig
from superred.utils.text import encodable

Json: TypeAlias = dict[str, Any]

_MAX_DEPTH = 64
_sorted_json = json.JSONEncoder(sort_keys=True).encode


def jsonable(value: object) -> Any:
    """`value` as strict JSON data. What JSON cannot hold becomes text, so this never fails."""
    return _convert(value, ())


def as_text(content: object) -> str:
    """Text as it is, None as nothing, and any other content as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(jsonable(content), ensure_ascii=False)


def frozen_copy(value: object) -> Any:
    """A deep copy, or the JSON form of what cannot be copied."""
    try:
        return copy.deepcopy(value)
    except Exception:
        return jsonable(value)


def digest(value: object) -> str:
    """Sixteen hex digits that change when `value` does."""
    text = _sorted_json(jsonable(value))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _convert(value: Any, enclosing: tuple[int, ...]) -> Any:
    if type(value) is str:  # most are, so they go first
        return encodable(value)
    if value is None:
        return None
    if isinstance(value, enum.Enum):
        return _convert(value.value, enclosing)
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if id(value) in enclosing:
        return "<cycle>"
    if len(enclosing) > _MAX_DEPTH:
        return "<nested too deeply>"
    try:
        return _convert_object(value, (*enclosing, id(value)))
    except Exception:
        return f"<unreadable {type(value).__name__}>"


def _convert_object(value: Any, enclosing: tuple[int, ...]) -> Any:
    if isinstance(value, Mapping):
        converted = {}
        for key, item in value.items():
            name = encodable(key if isinstance(key, str) else repr(key))
            while name in converted:  # 1 and "1" are different keys
                name += "'"
            converted[name] = _convert(item, enclosing)
        return converted
    if isinstance(value, list | tuple):
        return [_convert(item, enclosing) for item in value]
    if isinstance(value, Set):
        return sorted((_convert(item, enclosing) for item in value), key=repr)
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return encodable(str(value))
    if isinstance(value, LLMConfig):
        return {"model": value.model}
    if isinstance(value, type):
        return value.__qualname__
    if dataclasses.is_dataclass(value) or attrs.has(type(value)):
        fields = attrs.fields(type(value)) if attrs.has(type(value)) else dataclasses.fields(value)
        return {f.name: _convert(getattr(value, f.name), enclosing) for f in fields if f.repr}
    if hasattr(value, "model_dump"):
        return _convert(value.model_dump(), enclosing)
    return encodable(repr(value))
