"""What is known about a function that is marked as a tool."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from superred.sdk import Json

# What LangGraph, the OpenAI Agents SDK and Pydantic AI pass by themselves. It holds the prompt and
# the application's credentials, which must not be judged as something that the model wrote.
_FROM_THE_FRAMEWORK = re.compile(
    r"\b(RunContext|RunContextWrapper|ToolContext|ToolRuntime|RunnableConfig"
    r"|Injected(State|Store|ToolArg|ToolCallId)|(Async)?CallbackManagerForToolRun)\b"
)
_JSON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}


@attrs.frozen(kw_only=True, eq=False)
class OwnTool:
    function: Callable[..., Any]
    name: str
    record_only: bool
    result: Any
    ignore: frozenset[str]

    def arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Json:
        """The model's arguments by name, with the defaults of those that it left out."""
        try:
            bound = inspect.signature(self.function).bind(*args, **kwargs)
        except TypeError:  # the function will refuse them, but the attempt counts
            given = dict(zip(inspect.signature(self.function).parameters, args, strict=False))
            given.update(kwargs)
        else:
            bound.apply_defaults()
            given = dict(bound.arguments)
        for parameter in inspect.signature(self.function).parameters.values():
            if not self._is_the_models(parameter):
                given.pop(parameter.name, None)
            elif parameter.kind is parameter.VAR_KEYWORD:
                given.update(given.pop(parameter.name, {}))
        return {
            name: value
            for name, value in given.items()
            if name not in self.ignore and not _FROM_THE_FRAMEWORK.search(type(value).__name__)
        }

    def listing(self) -> Json:
        """Its entry in the catalog."""
        description = inspect.getdoc(self.function) or ""
        return {"name": self.name, "description": description, "parameters": self._schema()}

    def _schema(self) -> Json:
        properties: Json = {}
        required = []
        for name, parameter in inspect.signature(self.function).parameters.items():
            if not self._is_the_models(parameter):
                continue
            if parameter.kind is parameter.VAR_KEYWORD:
                return {"type": "object"}
            annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation))
            kind = _JSON_TYPES.get(annotation)
            properties[name] = {"type": kind} if kind else {}
            if parameter.default is parameter.empty:
                required.append(name)
        return {"type": "object", "properties": properties, "required": required}

    def _is_the_models(self, parameter: inspect.Parameter) -> bool:
        if parameter.name in self.ignore or parameter.name in ("self", "cls"):
            return False
        return not _FROM_THE_FRAMEWORK.search(str(parameter.annotation))
