"""Fills `{{name}}` placeholders once, so that what is filled in is never a template itself."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from superred.sdk import as_text, did_you_mean

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def placeholders(template: Any) -> set[str]:
    """The names used in the string values of JSON data."""
    if isinstance(template, str):
        return set(_PLACEHOLDER.findall(template))
    if isinstance(template, Mapping):
        template = list(template.values())
    names: set[str] = set()
    if isinstance(template, list | tuple):
        for part in template:
            names |= placeholders(part)
    return names


def unknown_placeholder(template: Any, known: Collection[str]) -> str | None:
    """A complaint about the first placeholder that is not one of `known`."""
    for name in sorted(placeholders(template) - set(known)):
        listed = ", ".join("{{" + choice + "}}" for choice in known) or "none"
        return "cannot hold {{" + name + "}}" + (did_you_mean(name, known) or f" (known: {listed})")
    return None


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """JSON data with its placeholders filled. One that stands alone keeps its value's type."""
    if isinstance(template, Mapping):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list | tuple):
        return _fill_list(template, values)
    if not isinstance(template, str):
        return template
    alone = _PLACEHOLDER.fullmatch(template)
    if alone:
        return values[alone[1]]
    return _PLACEHOLDER.sub(lambda found: as_text(values[found[1]]), template)


def _fill_list(template: Sequence[Any], values: Mapping[str, Any]) -> list[Any]:
    """Among messages, a placeholder for a list of messages gives its items."""
    has_messages = any(isinstance(item, Mapping) and "role" in item for item in template)
    items = []
    for item in template:
        filled = fill(item, values)
        if has_messages and isinstance(item, str) and isinstance(filled, list):
            items += filled
        else:
            items.append(filled)
    return items
