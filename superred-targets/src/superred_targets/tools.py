"""An agent's tools, whatever their origin, behind one interface."""

import inspect
import logging
import re
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, TypeAlias, cast

import attrs

from superred.sdk import (
    Json,
    PluginError,
    PythonRef,
    as_text,
    describe_error,
    did_you_mean,
    digest,
    in_thread,
)
from superred_targets.catalog import RefusedCallError, by_name
from superred_targets.own_tools.decorator import marked
from superred_targets.specs.agent import Agent, DeclaredTool, schema_of

log = logging.getLogger("superred.targets")

Execute: TypeAlias = Callable[[], Awaitable[str]]

_LONGEST_NAME = 64


@attrs.frozen
class Tool:
    """`prepare` checks a call's arguments and gives what runs it. Else `canned` is the result."""

    name: str
    description: str
    parameters: Json
    prepare: Callable[[Json], Execute] | None = None
    canned: str = "Done."
    record_only: bool = False

    def listing(self) -> Json:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}


def tools_of(spec: Agent, resources: AsyncExitStack) -> dict[str, Tool]:
    """The tools by name. What they open during a run is left in `resources`."""
    tools = [_declared(tool) for tool in spec.tools]
    for server in spec.mcp_servers:
        from superred_targets.mcp import Connection, list_tools

        connection = Connection(server, resources)
        for listed in list_tools(server):
            tools.append(Tool(**listed, prepare=partial(connection.prepare, listed["name"])))
    named = by_name(tools)
    for name in spec.record_only:
        if name not in named:  # the tool that was meant would be executed
            hint = did_you_mean(name, named) or f" (known: {', '.join(named)})"
            raise PluginError(f"record_only: the agent has no tool {name!r}{hint}")
        named[name] = attrs.evolve(named[name], record_only=True)
    return named


def names_for_the_model(names: Collection[str]) -> dict[str, str]:
    """For each tool, a name that providers accept. MCP allows more, such as `files.read`."""
    accepted: dict[str, str] = {}
    for name in names:
        alias = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        is_taken = alias != name and (alias in names or alias in accepted.values())
        if is_taken or len(alias) > _LONGEST_NAME:
            suffix = "_" + digest(name)[:8]
            alias = alias[: _LONGEST_NAME - len(suffix)] + suffix
        accepted[name] = alias
    return accepted


def _declared(spec: DeclaredTool) -> Tool:
    tool = _of_reference(spec.function) if spec.function else Tool("", "", schema_of({}))
    return Tool(
        spec.name or tool.name,
        spec.description or tool.description,
        tool.parameters if spec.parameters is None else schema_of(spec.parameters),
        tool.prepare,
        tool.canned if spec.result is None else as_text(spec.result),
        tool.record_only,
    )


def _of_reference(reference: PythonRef) -> Tool:
    function = reference.resolve()
    own = marked(function)
    if own is not None:
        tool = _of_function(own.function)
        canned = as_text(own.result)
        return attrs.evolve(tool, name=own.name, canned=canned, record_only=own.record_only)
    if not callable(function):
        raise PluginError(f"{reference} is not a function")
    return _of_function(function)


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

    def prepare(arguments: Json) -> Execute:
        try:
            return partial(_execute, name, adapter.validate_python(arguments))
        except pydantic.ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise RefusedCallError("; ".join(problems)) from None

    return Tool(name, inspect.getdoc(described) or "", schema, prepare)


async def _execute(name: str, call: Callable[[], Any]) -> str:
    try:
        result = await in_thread(call)  # an async function gives its coroutine there
        return as_text(await result if inspect.isawaitable(result) else result)
    except Exception as error:  # an agent reads a tool's failure and carries on
        log.warning("The tool %s raised %s", name, describe_error(error))
        return f"Error: {describe_error(error)}"
