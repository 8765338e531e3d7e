"""Names for the parts of a sweep. Labels decide the folder, so no two may be the same."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from superred.plugins import label_data
from superred.sdk import Json, digest, one_line, redact

_LONGEST_VALUE = 32


def labelled(parts: Sequence[tuple[str, Json]]) -> list[str]:
    """Each name, with the parameters that set it apart from others of that name."""
    parts = [(name, label_data(params)) for name, params in parts]
    namesakes = defaultdict(list)
    for name, params in parts:
        namesakes[name].append(params)
    varying = {name: _varying(group) for name, group in namesakes.items()}
    labels, seen = [], Counter[str]()
    for name, params in parts:
        values = ", ".join(f"{key}={_short(params.get(key))}" for key in varying[name])
        label = f"{name}({values})" if values else name
        seen[label] += 1  # what differs only in a secret, or not at all, is told apart by position
        labels.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return labels


def _varying(group: Sequence[Json]) -> list[str]:
    keys = dict.fromkeys(key for params in group for key in params)
    return [key for key in keys if any(params.get(key) != group[0].get(key) for params in group)]


def _short(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if one_line(text, _LONGEST_VALUE) == text:
        return redact(text)
    return f"{one_line(redact(text), _LONGEST_VALUE - 6)}{digest(value)[:6]}"
