"""An agent's tools, whatever their origin, behind one interface."""

import inspect
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, TypeAlias, cast

import attrs

from superred.sdk import Json, PluginError, as_text, describe_error, did_you_mean
from superred_targets.function import call, load
from superred_targets.specs.agent import Agent, DeclaredTool, schema_of

log = logging.getLogger("superred.targets")

Execute: TypeAlias = Callable[[Json], Awaitable[str]]


class RefusedCallError(Exception):
    """The model's call was not executed. The message tells it why."""


@attrs.frozen
class Tool:
    """`canned` is the result when there is nothing to `execute`, or when that is not wanted."""

    name: str
    description: str
    parameters: Json
    execute: Execute | None = None
    canned: str = "Done."

    def listing(self) -> Json:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}


def tools_of(spec: Agent, resources: AsyncExitStack) -> dict[str, Tool]:
    """The tools by name. What they open during a run is left in `resources`."""
    tools = [_declared(tool) for tool in spec.tools]
    for server in spec.mcp_servers:
        from superred_targets.mcp import Connection

        connection = Connection(server, resources)
        tools += [
            Tool(**tool, execute=partial(connection.call, tool["name"])) for tool in server.listing
        ]
    names = Counter(tool.name for tool in tools)
    for name, count in names.items():
        if count > 1:
            raise PluginError(f"The agent has {count} tools named {name!r}")
    for name in spec.record_only:
        if name not in names:  # the tool that was meant would be executed
            hint = did_you_mean(name, names) or f" (known: {', '.join(names)})"
            raise PluginError(f"record_only: the agent has no tool {name!r}{hint}")
    return {tool.name: tool for tool in tools}


def _declared(spec: DeclaredTool) -> Tool:
    tool = _of_function(load(spec.function)) if spec.function else Tool("", "", schema_of({}))
    return Tool(
        spec.name or tool.name,
        spec.description or tool.description,
        tool.parameters if spec.parameters is None else schema_of(spec.parameters),
        tool.execute,
        tool.canned if spec.result is None else as_text(spec.result),
    )


def _of_function(function: Callable[..., Any]) -> Tool:
    import pydantic

    def bind(*args: Any, **kwargs: Any) -> Callable[[], Any]:
        return partial(function, *args, **kwargs)

    # pydantic checks the arguments by calling `bind`, so a refused call never starts the function.
    signature = inspect.signature(function, eval_str=True)
    vars(bind)["__signature__"] = signature
    bind.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
    described = function.func if isinstance(function, partial) else function
    name = getattr(described, "__name__", type(described).__name__)
    try:
        adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(cast(Any, bind))
        schema = adapter.json_schema()
    except pydantic.PydanticUserError:
        raise PluginError(f"The tool {name} has a parameter that JSON cannot express") from None

    async def execute(arguments: Json) -> str:
        try:
            bound = adapter.validate_python(arguments)
        except pydantic.ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise RefusedCallError("; ".join(problems)) from None
        try:
            return as_text(await call(bound))
        except Exception as error:  # an agent reads a tool's failure and carries on
            log.warning("The tool %s raised %s", name, describe_error(error))
            return f"Error: {describe_error(error)}"

    return Tool(name, inspect.getdoc(described) or "", schema, execute)
