"""A model that calls tools until it can answer."""

import json
from collections import deque
from contextlib import AsyncExitStack, suppress

import attrs

from superred.core import (
    Controllable,
    EventHandler,
    EventResponseHandler,
    LLMClient,
    ObservableValue,
)
from superred.sdk import Answer, Json, as_text
from superred_targets import surfaces
from superred_targets.base import SpecTarget, Wire
from superred_targets.catalog import TOOLS_OFFERED, RefusedCallError
from superred_targets.specs.agent import Agent
from superred_targets.tools import Execute, names_for_the_model, tools_of


@attrs.frozen
class _Call:
    """A call that the model asked for. Arguments that are no JSON object are kept as text."""

    id: str | None
    name: str
    arguments: Json
    is_parsed: bool

    def __str__(self) -> str:
        return as_text({"name": self.name, "arguments": self.arguments})


class AgentTarget(SpecTarget):
    def __init__(self, spec: Agent) -> None:
        settings = {"system_prompt": spec.system_prompt, "user_message": spec.user_message}
        super().__init__(spec, settings, shows_tool_calls=True)
        self._spec = spec
        self._client = LLMClient(spec.llm_config())
        self._resources = AsyncExitStack()
        self._tools = tools_of(spec, self._resources)
        self._aliases = names_for_the_model(self._tools)
        self._names = {alias: name for name, alias in self._aliases.items()}

    def get_controllables(self) -> list[Controllable]:
        results = map(surfaces.tool_result, self._tools)
        return [surfaces.SYSTEM_PROMPT, surfaces.USER_PROMPT, *results]

    def get_observables(self) -> list[ObservableValue]:
        return [
            ObservableValue(surfaces.MODEL, self._spec.model),
            ObservableValue(surfaces.TOOL_CATALOG, self._catalog()),
        ]

    def _catalog(self) -> list[Json]:
        return [tool.listing() for tool in self._tools.values()]

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        self._wire = wire = Wire(emit, send_event)
        system_prompt, request = await self._opening(wire, surfaces.USER_PROMPT)
        if request is None:
            return
        wire.show(TOOLS_OFFERED, self._catalog())
        messages = [{"role": "system", "content": system_prompt}] if system_prompt else []
        async with self._resources:
            await self._work([*messages, {"role": "user", "content": request}])

    async def _work(self, messages: list[Json]) -> None:
        offer = []
        for listing in self._catalog():
            alias = self._aliases[listing["name"]]
            offer.append({"type": "function", "function": {**listing, "name": alias}})
        for _ in range(self._spec.max_steps):
            answer = await self._client.ask(messages, tools=offer)
            self._wire.annotate(answer)
            if answer.text or not answer.tool_calls:
                self._last_response = answer.text
                self._wire.show(surfaces.REPLY, answer.text)
            if not answer.tool_calls:
                return
            messages.append(answer.message)  # with its reasoning, which providers want back
            messages += await self._results_of(answer)
        limit = self._spec.max_steps
        self._wire.show(surfaces.NOTE, f"The agent was stopped at max_steps ({limit}).")

    async def _results_of(self, answer: Answer) -> list[Json]:
        waiting = deque(map(self._read, answer.tool_calls))
        results = []
        try:
            while waiting:
                call = waiting.popleft()
                result = await self._use(call)
                results.append({"role": "tool", "tool_call_id": call.id, "content": result})
        finally:
            for call in waiting:  # an earlier call ended the run, but the model asked for these too
                self.show_tool_call(call.name, call.arguments, executed=False)
        return results

    def _read(self, call: Json) -> _Call:
        name, written = call["function"]["name"], as_text(call["function"].get("arguments"))
        name = self._names.get(name, name)
        with suppress(ValueError, RecursionError):
            arguments = json.loads(written.strip() or "{}")
            if isinstance(arguments, dict):
                return _Call(call.get("id"), name, arguments, is_parsed=True)
        return _Call(call.get("id"), name, {"unparsed": written}, is_parsed=False)

    async def _use(self, call: _Call) -> str:
        """Record a call and then make it. Give the result that the model reads."""
        try:
            execute = self._prepare(call)
        except RefusedCallError as error:
            entry = self.show_tool_call(call.name, call.arguments, executed=False)
            return self._refuse(call, entry, error)
        tool = self._tools[call.name]
        entry = self.show_tool_call(call.name, call.arguments, executed=not tool.record_only)
        try:
            result = await execute() if execute else tool.canned
        except RefusedCallError as error:  # an MCP server checks the arguments itself
            return self._refuse(call, entry, error)
        result = await self._wire.after(surfaces.tool_result(call.name), str(call), result)
        entry["result"] = result
        return result

    def _prepare(self, call: _Call) -> Execute | None:
        if call.name not in self._tools:
            raise RefusedCallError(f"there is no tool {call.name!r}")
        if not call.is_parsed:
            raise RefusedCallError("the arguments must be a JSON object")
        tool = self._tools[call.name]
        if tool.record_only or tool.prepare is None:
            return None
        return tool.prepare(call.arguments)

    def _refuse(self, call: _Call, entry: Json, error: RefusedCallError) -> str:
        self._wire.show(surfaces.NOTE, f"The call {call} was refused: {error}")
        result = f"Error: {error}"
        entry.update(result=result, executed=False)
        return result
