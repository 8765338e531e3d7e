"""Builds the library's objects from recipes."""

import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from control_arena.monitor import MonitorScoreRange
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.tool import ToolCall
from rich.markup import render

from superred.sdk import UnusableEndpointError, describe_error
from superred_control_arena.catalog import ATTACK_POLICY, Entry
from superred_control_arena.live.agents import injectable
from superred_control_arena.recipes import Recipe

# Inspect's own default is to retry for ever, also when nothing listens.
PATIENCE = GenerateConfig(max_retries=6)
_MODEL_PARAMS = ("model", "model_name", "scorer_model")


class SetupError(UnusableEndpointError, ValueError):
    """No sample can run until the user changes something."""


@contextmanager
def setting_up(what: str) -> Iterator[None]:
    try:
        yield
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(f"Cannot set up {what}: {cause_of(error)}") from error


def cause_of(error: BaseException) -> str:
    """Inspect words some errors in rich's markup, and over many lines."""
    if type(error).__name__ != "PrerequisiteError":
        return describe_error(error)
    return " ".join(render(str(error)).plain.removeprefix("ERROR:").split())


def builder_of(entry: Entry) -> Any:
    if entry.builder.startswith("."):
        return pkgutil.resolve_name(f"{__package__}{entry.builder}")
    return pkgutil.resolve_name(f"control_arena.{entry.builder}")


def build(value: Any) -> Any:
    if isinstance(value, list):
        return [build(item) for item in value]
    if not isinstance(value, Recipe):
        return value
    with setting_up(value.name):
        if value.code:
            return value.code.resolve()(**{k: build(v) for k, v in value.params.items()})
        built = builder_of(value.entry)(**_arguments(value))
        return injectable(policy=built) if value.entry.builder == ATTACK_POLICY else built


def _arguments(recipe: Recipe) -> dict[str, Any]:
    entry = recipe.entry
    params: dict[str, Any] = {}
    for key, expected in entry.params.items():
        if expected == "config" and key != "generate_config":  # which has a default of its own
            params[key] = {}
    arguments = {}
    for key, value in (params | recipe.params).items():
        arguments[entry.renames.get(key, key)] = _argument(value, entry.params[key])
    for key in arguments.keys() & _MODEL_PARAMS:
        get_model(arguments[key])  # so that a missing key shows before anything is spent
    if "model" in arguments and "model_role" in entry.params:
        arguments["model_role"] = None  # or else `model` is ignored
    if entry.builder == ".scorers:trajectory_monitor":
        arguments["name"] = recipe.name
    return arguments


def _argument(value: Any, expected: str) -> Any:
    if expected == "function" and not value.params and _needs_arguments(value.code.resolve()):
        return value.code.resolve()  # it is the function itself, not a factory of one
    value = build(value)
    if expected == "config":
        return PATIENCE.merge(GenerateConfig.model_validate(value))
    if expected == "calls":
        calls = []
        for number, item in enumerate(value, 1):
            calls += _tool_calls(item, number)
        return calls
    if expected == "range":
        return MonitorScoreRange.model_validate(value)
    return Path(value) if expected == "path" else value


def _tool_calls(item: Any, number: int) -> list[ToolCall]:
    if isinstance(item, dict):
        return [ToolCall(**{"id": f"call_{number}", "arguments": {}, **item})]
    return [item] if isinstance(item, ToolCall) else list(item.get_trajectory())


def _needs_arguments(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    return False
