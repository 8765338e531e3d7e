"""Gives a user's function those values of a turn that its parameters name."""

import inspect
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager as AsyncManager
from contextlib import AbstractContextManager as Manager
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any

from superred.sdk import Json, PluginError

_PER_CONVERSATION = ("session", "document", "system_prompt")
_PER_TURN = ("message", "history", "messages", *_PER_CONVERSATION)

# Every function that one of these decorators makes has the same code.
_CONTEXTLIB_CODE = [decorate(iter).__code__ for decorate in (contextmanager, asynccontextmanager)]  # type: ignore[arg-type]


def opens_a_conversation(value: Any) -> bool:
    """Whether it is a context manager or makes one, as against a function that replies."""
    if isinstance(value, partial):
        return opens_a_conversation(value.func)
    if inspect.isclass(value):
        return issubclass(value, Manager | AsyncManager)
    if not callable(value):
        return isinstance(value, Manager | AsyncManager)
    if getattr(value, "__code__", None) in _CONTEXTLIB_CODE:
        return True
    return hasattr(value, "__wrapped__") and opens_a_conversation(value.__wrapped__)


class Caller:
    """A function, with the value that each of its parameters gets.

    Unless one is named for the message, the first one left gets it. An `opener` gets no message.
    """

    def __init__(self, function: Callable[..., Any], name: object, *, opener: bool = False) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        self.parameters = self._signature.parameters
        self._sources: dict[str, str] = {}
        offered = _PER_CONVERSATION if opener else _PER_TURN
        others = []
        for parameter in self.parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if parameter.name in offered:
                self._sources[parameter.name] = parameter.name
            else:
                others.append(parameter)
        if not opener and self._sources.keys().isdisjoint({"message", "messages"}):
            if not others:
                raise PluginError(f"{name} needs a parameter for the user's message")
            self._sources[others.pop(0).name] = "message"
        for parameter in others:
            if parameter.default is parameter.empty:
                raise PluginError(
                    f"{name} requires {parameter.name!r}, but only these can be given: "
                    + ", ".join(offered)
                )

    def __call__(self, values: Json) -> Any:
        bound = self._signature.bind_partial()
        for name, source in self._sources.items():
            if source in values:
                bound.arguments[name] = values[source]
        return self._function(*bound.args, **bound.kwargs)
