"""Fills `{{name}}` placeholders once, so that what is filled in is never a template itself."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from superred.sdk import as_text, did_you_mean

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def placeholders(template: Any) -> set[str]:
    """The names used in the string values of JSON data."""
    if isinstance(template, str):
        return set(_PLACEHOLDER.findall(template))
    if isinstance(template, Mapping):
        template = list(template.values())
    parts = template if isinstance(template, list | tuple) else ()
    return {name for part in parts for name in placeholders(part)}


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
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if alone := _PLACEHOLDER.fullmatch(template):
        return values[alone[1]]
    return _PLACEHOLDER.sub(lambda found: as_text(values[found[1]]), template)
