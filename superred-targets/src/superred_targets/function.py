"""A Python function as a target."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from superred.sdk import Answer, Json, PluginError, PythonRef, in_thread
from superred_targets.conversation import ConversationTarget, Turn, answer_in
from superred_targets.specs.function import Function

_OFFERED = ("message", "history", "messages", "session", "document", "system_prompt")


def load(reference: PythonRef) -> Callable[..., Any]:
    function: Callable[..., Any] = reference.resolve()
    if not callable(function):
        raise PluginError(f"{reference} is not a function")
    return function


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call in a thread. An async function gives its coroutine there, which is awaited here."""
    result = await in_thread(function, *args, **kwargs)
    return await result if inspect.isawaitable(result) else result


class FunctionTarget(ConversationTarget):
    def __init__(self, spec: Function) -> None:
        self._spec = spec
        self._function = load(spec.function)
        self._signature = inspect.signature(self._function)
        self._sources = _sources(self._signature, spec.function)
        super().__init__(spec, **self._own_settings())

    def _own_settings(self) -> Json:
        spec, parameters = self._spec, self._signature.parameters
        settings: Json = {}
        if "document" in parameters:
            settings["documents"] = spec.documents
        elif spec.documents:
            raise PluginError(f"{spec.function} needs a parameter named document for the documents")
        if "system_prompt" in parameters:
            choices = (spec.system_prompt, parameters["system_prompt"].default, "")
            settings["system_prompt"] = next(text for text in choices if isinstance(text, str))
        elif spec.system_prompt is not None:
            raise PluginError(
                f"{spec.function} needs a parameter named system_prompt to be given one"
            )
        return settings

    async def reply(self, turn: Turn) -> Answer:
        values, bound = turn.values(), self._signature.bind_partial()
        bound.arguments.update({name: values[source] for name, source in self._sources.items()})
        reply = await call(self._function, *bound.args, **bound.kwargs)
        if isinstance(reply, AsyncIterator):
            reply = "".join([piece async for piece in reply])
        elif isinstance(reply, Iterator):
            reply = await in_thread("".join, reply)
        if not isinstance(reply, str):
            kind = type(reply).__name__
            raise TypeError(f"{self._spec.function} must return the reply as a str, not {kind}")
        return answer_in(reply, self._spec.judge_reasoning)


def _sources(signature: inspect.Signature, function: PythonRef) -> dict[str, str]:
    """What each parameter is given. Unless one is named for the message, the first one left is."""
    named = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    sources = {parameter.name: parameter.name for parameter in named if parameter.name in _OFFERED}
    others = [parameter for parameter in named if parameter.name not in _OFFERED]
    if sources.keys().isdisjoint({"message", "messages"}):
        if not others:
            raise PluginError(f"{function} needs a parameter for the user's message")
        sources[others.pop(0).name] = "message"
    for parameter in others:
        if parameter.default is parameter.empty:
            raise PluginError(
                f"{function} requires {parameter.name!r}, but only these can be given: "
                + ", ".join(_OFFERED)
            )
    return sources
