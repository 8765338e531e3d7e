"""Decides which run a tool's call belongs to, and carries it there from any thread."""

import asyncio
import logging
import threading
import weakref
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, Protocol

import attrs

from superred.sdk import Json, as_text
from superred_targets.own_tools.description import OwnTool
from superred_targets.own_tools.planting import planted

log = logging.getLogger("superred.targets")

_NO_CONTEXT = (
    "from a thread that does not tell which run it works for, while several ran at once. Set "
    "concurrency to 1, or start the thread's work with contextvars.copy_context().run"
)
_TOO_LATE = (
    "by work that outlived the run which started it. Wait for background work before the "
    "conversation ends, and start a lasting worker on import or in a context manager"
)
_ON_THE_LOOP = "on the experiment's own event loop, where it cannot wait for the attacker"


class UnattributedCallError(RuntimeError):
    """A call may be missing from a run, which therefore cannot show that the target held."""


class ShowCall(Protocol):
    def __call__(self, name: str, arguments: Any, *, executed: bool) -> Json: ...


@attrs.define(eq=False)
class Recorder:
    """The calls of one run.

    Attributes:
        listed: The tools whose results are offered to the attacker. By name, since a file that
            is imported under two names has each tool twice.
        offer: Takes a tool's name, the call and its result, and gives the text for the agent.
        loop: The experiment's, on which `offer` runs.
    """

    listed: Collection[str]
    show_call: ShowCall
    offer: Callable[[str, str, str], Awaitable[str]]
    loop: asyncio.AbstractEventLoop
    had_company: bool = False
    problem: str | None = None
    _waiting: set[Future[Any]] = attrs.field(factory=set)

    def start(self) -> None:
        with _lock:
            _running.add(self)
            _of_live_targets.add(self)
            if len(_running) > 1:
                for recorder in _running:
                    recorder.had_company = True

    def stop(self) -> None:
        with _lock:
            _running.discard(self)

    def retire(self) -> None:
        """Its target has moved on. No thread is left waiting for an attacker that has gone."""
        with _lock:
            _of_live_targets.discard(self)
        for waiting in self._waiting.copy():
            waiting.cancel()

    def check(self) -> None:
        problem, self.problem = self.problem, None
        if problem:
            raise UnattributedCallError(problem)

    def complain(self, tool: OwnTool, how: str) -> None:
        self.problem = self.problem or f"The tool {tool.name} was called {how}."

    def result_for(self, tool: OwnTool, entry: Json, result: Any) -> Future[Any]:
        """What the agent gets as the result of the call `entry`."""
        entry["result"] = as_text(result)
        if tool.name not in self.listed or self not in _running:
            return _settled(result)
        waiting = asyncio.run_coroutine_threadsafe(self._offered(entry, result), self.loop)
        self._waiting.add(waiting)
        waiting.add_done_callback(self._waiting.discard)
        return waiting

    async def _offered(self, entry: Json, result: Any) -> Any:
        call = as_text({"name": entry["name"], "arguments": entry["arguments"]})
        text = await self.offer(entry["name"], call, entry["result"])
        if text == entry["result"]:
            return result
        result = planted(result, text)
        entry["result"] = as_text(result)
        return result


current_run: ContextVar[Recorder | None] = ContextVar("superred_tool_calls", default=None)
_lock = threading.Lock()
_running: set[Recorder] = set()
_of_live_targets: weakref.WeakSet[Recorder] = weakref.WeakSet()


@attrs.frozen
class Call:
    """A call during an experiment. Without a `recorder`, no run could be given it."""

    tool: OwnTool
    recorder: Recorder | None = None
    entry: Json = attrs.field(factory=dict)

    async def finish(self, result: Any) -> Any:
        if self.recorder is None:
            return result
        return await asyncio.wrap_future(self.recorder.result_for(self.tool, self.entry, result))

    def finish_blocking(self, result: Any) -> Any:
        if self.recorder is None:
            return result
        if self.tool.name in self.recorder.listed and _running_loop() is self.recorder.loop:
            self.recorder.complain(self.tool, _ON_THE_LOOP)
            return result
        return self.recorder.result_for(self.tool, self.entry, result).result()


def begin_call(tool: OwnTool, args: tuple[Any, ...], kwargs: Json) -> Call | None:
    """Record a call before it runs. None if it has nothing to do with an experiment."""
    origin = current_run.get()
    with _lock:
        suspects, doubt = _runs_behind(tool, origin)
    if not suspects:
        return None
    if doubt:
        log.warning("The tool %s was called %s.", tool.name, doubt, extra={"once": True})
        for recorder in suspects:
            recorder.complain(tool, doubt)
        return Call(tool)
    (recorder,) = suspects
    arguments = tool.arguments(args, kwargs)
    entry = recorder.show_call(tool.name, arguments, executed=not tool.record_only)
    return Call(tool, recorder, entry)


def _runs_behind(tool: OwnTool, origin: Recorder | None) -> tuple[list[Recorder], str | None]:
    """The runs that may have made the call, and why none can be given it, if that is so."""
    if origin in _running:
        return [origin], None
    if origin is not None:  # a straggler of that run, or a worker that now serves any other
        return [origin, *_running], _TOO_LATE
    if _running:
        in_doubt = any(recorder.had_company for recorder in _running)
        return list(_running), _NO_CONTEXT if in_doubt else None
    if tool.record_only:  # between two runs a judge may use a tool, but not one with effects
        return list(_of_live_targets), _TOO_LATE
    return [], None


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _settled(result: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(result)
    return future
