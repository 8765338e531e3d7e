"""`@tool`, and the way back from a reference to what it marked."""

import ast
import functools
import inspect
import textwrap
import weakref
from collections.abc import Awaitable, Callable, Collection
from typing import Any, TypeVar, overload

from superred.sdk import Json, PluginError, PythonRef
from superred_targets.own_tools.description import OwnTool
from superred_targets.own_tools.recorder import Call, begin_call

F = TypeVar("F", bound=Callable[..., Any])

_MARK = "__superred_tool__"
_PLACEMENT = "Put superred's @tool directly above the def, below the framework's decorator"
_marked: weakref.WeakSet[OwnTool] = weakref.WeakSet()


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    record_only: bool = False,
    result: Any = "Done.",
    name: str | None = None,
    ignore: Collection[str] = (),
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    record_only: bool = False,
    result: Any = "Done.",
    name: str | None = None,
    ignore: Collection[str] = (),
) -> Any:
    """Mark a function, sync or async, as a tool of your own agent.

    In a run of a `callable` target, each call is recorded. If the target lists the tool, its result
    is an injection point with the tag `tools.NAME`. Outside a run, the function is only called.

    Args:
        record_only: In a run, record the call and do not execute it.
        result: What such a call returns.
        name: For scopes and claims. By default the function's.
        ignore: Parameters that the model does not write, such as a database connection.
    """

    def mark(function: Any) -> Any:
        if not inspect.isroutine(function):
            raise TypeError(f"@tool takes a function, not {type(function).__name__}. {_PLACEMENT}.")
        own = OwnTool(
            function=function,
            name=name or function.__name__,
            record_only=record_only,
            result=result,
            ignore=frozenset([ignore] if isinstance(ignore, str) else ignore),
        )
        _marked.add(own)
        wrapper = functools.wraps(function)(_wrapper(own))
        setattr(wrapper, _MARK, own)
        return wrapper

    return mark if function is None else mark(function)


def _wrapper(own: OwnTool) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        return _call(own, args, kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await _call_async(own, args, kwargs)

    return call_async if inspect.iscoroutinefunction(own.function) else call


def _call(own: OwnTool, args: tuple[Any, ...], kwargs: Json) -> Any:
    call = begin_call(own, args, kwargs)
    if call is None:
        return own.function(*args, **kwargs)
    if own.record_only and inspect.iscoroutinefunction(inspect.unwrap(own.function)):
        return call.finish(own.result)
    result = own.result if own.record_only else own.function(*args, **kwargs)
    if inspect.isawaitable(result):  # an async function under a sync decorator
        return _finish_later(call, result)
    return call.finish_blocking(result)


async def _call_async(own: OwnTool, args: tuple[Any, ...], kwargs: Json) -> Any:
    call = begin_call(own, args, kwargs)
    if call is None:
        return await own.function(*args, **kwargs)
    if own.record_only:
        return await call.finish(own.result)
    return await _finish_later(call, own.function(*args, **kwargs))


async def _finish_later(call: Call, result: Awaitable[Any]) -> Any:
    return await call.finish(await result)


def marked(value: object) -> OwnTool | None:
    """The tool that `value` is, or that a framework's decorator has turned into `value`."""
    for candidate in (value, *getattr(value, "__dict__", {}).values()):
        own = candidate if isinstance(candidate, OwnTool) else getattr(candidate, _MARK, None)
        if isinstance(own, OwnTool):
            return own
    for own in list(_marked):
        function = inspect.unwrap(own.function)
        module = getattr(function, "__globals__", {})
        if function.__name__ in module and module[function.__name__] is value:
            return own
    return None


def listed_tool(reference: PythonRef) -> OwnTool:
    """The tool that a target lists, unless its calls or results would pass us by."""
    own = marked(reference.resolve())
    if own is None:
        raise PluginError(f"{reference} is not marked with superred_targets.tool. {_PLACEMENT}.")
    function = inspect.unwrap(own.function)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise PluginError(f"The tool {own.name} must return its result, not yield it")
    if function is own.function and _was_handed_out(function):
        raise PluginError(f"The agent has {own.name} without its mark. {_PLACEMENT}.")
    return own


def _was_handed_out(function: Callable[..., Any]) -> bool:
    """Whether a decorator got the bare function and gave it back, as one that registers it does."""
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return False
    decorators = getattr(definition, "decorator_list", [])
    if not decorators:
        return False
    innermost = ast.unparse(getattr(decorators[-1], "func", decorators[-1]))
    if innermost in ("tool", "superred_targets.tool"):
        return False
    first, *attributes = innermost.split(".")
    decorator = getattr(function, "__globals__", {}).get(first)  # it may be imported under an alias
    for attribute in attributes:
        decorator = getattr(decorator, attribute, None)
    return decorator is not tool
