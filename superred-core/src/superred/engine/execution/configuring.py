"""Lets a task set its target up, and watches what it sets."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import attrs

from superred.contracts import Target, Task
from superred.engine import fingerprint
from superred.plugins import Component, ImportedSpec

log = logging.getLogger("superred.core.controller")

_PLACEHOLDER = re.compile(r"\{\{\s*\w+\s*\}\}")


async def configure(
    task: Task[Any], target: Target, source: object, settings: fingerprint.Fingerprint
) -> None:
    """`source` made the target. What the task sets is put in `settings`."""

    def note(name: object = None, value: object = None, *_: object, **more: object) -> None:
        settings.update(fingerprint.setting(name, value, **more))
        if isinstance(source, Component) and _is_lost(_given(source, str(name)), str(value)):
            log.warning(
                "The claim replaces the %s that you gave the target %s, so that one is not "
                "tested. Give it in one place only.",
                name,
                source.name,
                extra={"once": True},
            )

    with _watching_config(target, note):
        await task.configure_target(target)


def _given(target: Component, name: str) -> list[str]:
    """The texts of a parameter that the user has set."""
    spec, value = target.spec, None
    if isinstance(spec, ImportedSpec):
        value = spec.params.get(name)
    elif attrs.has(type(spec)):
        field = attrs.fields_dict(type(spec)).get(name)
        if field and getattr(spec, name) != field.default:
            value = getattr(spec, name)
    values = value if isinstance(value, list | tuple) else [value]
    return [text for text in values if isinstance(text, str)]


def _is_lost(given: list[str], value: str) -> bool:
    """A claim may fill in a placeholder and add to a text, as it does to plant a secret."""
    for text in given:
        for part in map(str.strip, _PLACEHOLDER.split(text)):
            if part not in value and json.dumps(part)[1:-1] not in value:
                return True
    return False


@contextmanager
def _watching_config(target: Any, note: Callable[..., None]) -> Iterator[None]:
    set_config, own = target.set_config, getattr(target, "__dict__", {})
    before = {name: own[name] for name in own.keys() & {"set_config"}}

    def watched(*args: Any, **kwargs: Any) -> Any:
        note(*args, **kwargs)
        return set_config(*args, **kwargs)

    own["set_config"] = watched
    try:
        yield
    finally:
        own.pop("set_config", None)
        own.update(before)
