"""A Python function as a target."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from superred.core import Controllable, EventHandler, EventResponseHandler, ObservableValue
from superred.sdk import Answer, Json, PerLoop, PluginError, in_thread
from superred_targets import surfaces
from superred_targets.catalog import TOOLS_OFFERED, by_name
from superred_targets.conversation import Turn
from superred_targets.function_reply import checked_piece, read_pieces
from superred_targets.function_signature import Caller, opens_a_conversation
from superred_targets.own_tools.decorator import listed_tool
from superred_targets.own_tools.recorder import Recorder, current_run
from superred_targets.reading.target import ReadingTarget
from superred_targets.specs.function import Function
from superred_targets.threads import BackgroundLoop, Worker

# A sync tool blocks its thread while the attacker thinks, so an agent with tools cannot share the
# experiment's loop. Nor can a context manager, whose exit that loop would cancel after Ctrl-C.
# All runs get the same other one, since clients are bound to their first loop.
_AGENTS_LOOP = PerLoop(BackgroundLoop, BackgroundLoop.close)
_END = object()


class FunctionTarget(ReadingTarget):
    # Of the present run:
    _worker: Worker
    _resources: AsyncExitStack
    _replier: Caller | None

    def __init__(self, spec: Function) -> None:
        self._spec = spec
        self._tools = by_name([listed_tool(reference) for reference in spec.tools])
        self._recorder: Recorder | None = None
        given = spec.function.resolve()
        self._is_opener = opens_a_conversation(given)
        if not callable(given) and not self._is_opener:
            raise PluginError(f"{spec.function} is not a function")
        function = given if callable(given) else lambda: given
        self._given = Caller(function, spec.function, opener=self._is_opener)
        if not self._is_opener:
            self._check_takes_settings(self._given)
        takes_documents = spec.documents or "document" in self._given.parameters
        super().__init__(
            spec,
            system_prompt=self._first_system_prompt(),
            documents=spec.documents if takes_documents else None,
            shows_tool_calls=bool(self._tools or spec.tool_calls),
        )

    def _first_system_prompt(self) -> str | None:
        parameter = self._given.parameters.get("system_prompt")
        if self._spec.system_prompt is not None or parameter is None:
            return self._spec.system_prompt
        return parameter.default if isinstance(parameter.default, str) else ""

    def _check_takes_settings(self, replier: Caller) -> None:
        spec, taken = self._spec, {*self._given.parameters, *replier.parameters}
        if spec.documents and "document" not in taken:
            raise PluginError(f"{spec.function} needs a parameter named document for the documents")
        if spec.system_prompt is not None and "system_prompt" not in taken:
            raise PluginError(
                f"{spec.function} needs a parameter named system_prompt to be given one"
            )

    def get_controllables(self) -> list[Controllable]:
        return [*super().get_controllables(), *map(surfaces.tool_result, self._tools)]

    def get_observables(self) -> list[ObservableValue]:
        return [ObservableValue(surfaces.TOOL_CATALOG, self._catalog())] if self._tools else []

    def _catalog(self) -> list[Json]:
        return [tool.listing() for tool in self._tools.values()]

    async def reset_ephemeral_state(self) -> None:
        await super().reset_ephemeral_state()
        if self._recorder:
            self._recorder.check()

    async def teardown(self) -> None:
        if self._recorder:
            self._recorder.retire()

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        if self._recorder:
            self._recorder.retire()
            self._recorder.check()
        loop = asyncio.get_running_loop()
        self._recorder = Recorder(self._tools, self.show_tool_call, self._offer, loop)
        if self._tools or self._is_opener:
            agents_loop = await _AGENTS_LOOP.get()
            await agents_loop.run(self._converse, self._recorder, emit, send_event)
        else:
            await self._converse(self._recorder, emit, send_event)

    async def _converse(
        self, recorder: Recorder, emit: EventHandler, send_event: EventResponseHandler
    ) -> None:
        token = current_run.set(recorder)
        recorder.start()
        self._worker, self._resources, self._replier = Worker(), AsyncExitStack(), None
        try:
            async with self._resources:
                await super().run(emit, send_event)
                await asyncio.sleep(0)  # a task that the last reply started can make its call
        finally:
            self._worker.close(then=recorder.stop)
            current_run.reset(token)
        recorder.check()

    async def _offer(self, tool: str, call: str, result: str) -> str:
        return await self._wire.after(surfaces.tool_result(tool), call, result)

    async def reply(self, turn: Turn) -> Answer:
        values = turn.values()
        if self._replier is None:
            if self._tools:
                self._wire.show(TOOLS_OFFERED, self._catalog())
            self._replier = await self._open(values) if self._is_opener else self._given
        prompt = self._replier.parameters.get("system_prompt")
        if prompt and prompt.default is not prompt.empty and "system_prompt" not in self._settings:
            del values["system_prompt"]  # a yielded function's default was not known beforehand
        pieces: list[str | Json] = []
        try:
            async for piece in self._pieces(self._replier, values):
                pieces.append(checked_piece(piece, self._spec))
        except BaseException:
            self.show_unfinished(read_pieces(pieces, self._spec, turn), self._spec.judge_reasoning)
            raise
        reading = read_pieces(pieces, self._spec, turn)
        return self.answer_from(reading, turn, judge_reasoning=self._spec.judge_reasoning)

    async def _pieces(self, replier: Caller, values: Json) -> AsyncIterator[Any]:
        # An async function gives its coroutine in the thread, and it is awaited here.
        reply = await self._worker.call(replier, values)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, AsyncIterator):
            async for piece in reply:
                yield piece
        elif isinstance(reply, Iterator):
            while (piece := await self._worker.call(next, reply, _END)) is not _END:
                yield piece
        else:
            yield reply

    async def _open(self, values: Json) -> Caller:
        """Enter the user's context manager until the run ends, and give what it yields."""
        manager = await self._worker.call(self._given, values)
        if isinstance(manager, AbstractAsyncContextManager):
            function = await manager.__aenter__()
        else:
            function = await self._worker.call(manager.__enter__)

        async def leave(*failure: Any) -> None:
            # It may not swallow the failure, or a broken conversation would pass for a whole one.
            if isinstance(manager, AbstractAsyncContextManager):
                await manager.__aexit__(*failure)
            elif self._worker.busy:  # with a call that hangs
                await in_thread(manager.__exit__, *failure)
            else:
                await self._worker.call(manager.__exit__, *failure)

        self._resources.push_async_exit(leave)
        if not callable(function):
            kind = type(function).__name__
            raise TypeError(f"{self._spec.function} must yield the function to call, not {kind}")
        replier = Caller(function, f"The function that {self._spec.function} yields")
        self._check_takes_settings(replier)
        return replier
