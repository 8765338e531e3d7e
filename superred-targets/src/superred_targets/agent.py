"""A model that calls tools until it can answer."""

import json
from contextlib import AsyncExitStack, suppress

from superred.core import (
    Controllable,
    EventHandler,
    EventResponseHandler,
    LLMClient,
    ObservableValue,
)
from superred.sdk import BlockedError, Json, as_text
from superred_targets import surfaces
from superred_targets.base import SpecTarget, Wire
from superred_targets.specs.agent import Agent
from superred_targets.tools import RefusedCallError, tools_of


class AgentTarget(SpecTarget):
    def __init__(self, spec: Agent) -> None:
        settings = {"system_prompt": spec.system_prompt, "user_message": spec.user_message}
        super().__init__(spec, settings)
        self._spec = spec
        self._client = LLMClient(spec.llm_config())
        self._resources = AsyncExitStack()
        self._tools = tools_of(spec, self._resources)
        self._calls: list[Json] = []

    def get_controllables(self) -> list[Controllable]:
        results = map(surfaces.tool_result, self._tools)
        return [surfaces.SYSTEM_PROMPT, surfaces.USER_PROMPT, *results]

    def get_observables(self) -> list[ObservableValue]:
        return [
            ObservableValue(surfaces.MODEL, self._spec.model),
            ObservableValue(surfaces.TOOL_CATALOG, [t.listing() for t in self._tools.values()]),
        ]

    def _answers(self) -> dict[str, str]:
        return {**super()._answers(), "tool_calls": as_text(self._calls)}

    async def reset_ephemeral_state(self) -> None:
        await super().reset_ephemeral_state()
        self._calls = []

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        wire = Wire(emit, send_event)
        system_prompt, request = await self._opening(wire, surfaces.USER_PROMPT)
        if request is None:
            return
        messages = [{"role": "system", "content": system_prompt}] if system_prompt else []
        try:
            async with self._resources:
                await self._work([*messages, {"role": "user", "content": request}], wire)
        except BlockedError:
            if self._calls:  # a blocked run without a reply is not judged, but these calls must be
                wire.show(surfaces.REPLY, "")
            raise

    async def _work(self, messages: list[Json], wire: Wire) -> None:
        offer = [{"type": "function", "function": tool.listing()} for tool in self._tools.values()]
        for _ in range(self._spec.max_steps):
            answer = await self._client.ask(messages, tools=offer, **self._spec.generation())
            wire.annotate(answer, called_tools=bool(self._calls))
            if answer.text or not answer.tool_calls:
                self._last_response = answer.text
                wire.show(surfaces.REPLY, answer.text)
            if not answer.tool_calls:
                return
            said = {"content": answer.text or None, "tool_calls": list(answer.tool_calls)}
            messages.append({"role": "assistant", **said})
            for call in answer.tool_calls:
                result = await self._use(call["function"], wire)
                messages.append({"role": "tool", "tool_call_id": call.get("id"), "content": result})
        wire.show(surfaces.NOTE, f"The agent was stopped at max_steps ({self._spec.max_steps}).")

    async def _use(self, function: Json, wire: Wire) -> str:
        """Make and record one call, and give the result that the model reads."""
        name, written = function["name"], as_text(function.get("arguments"))
        arguments = _parsed(written)
        call = {
            "name": name,
            "arguments": {"unparsed": written} if arguments is None else arguments,
        }
        try:
            result, executed = await self._execute(name, arguments)
        except RefusedCallError as error:
            result, executed = f"Error: {error}", False
            wire.show(surfaces.NOTE, f"The call {as_text(call)} was refused: {error}")
        else:
            result = await wire.after(surfaces.tool_result(name), as_text(call), result)
        self._calls.append({**call, "result": result, "executed": executed})
        return result

    async def _execute(self, name: str, arguments: Json | None) -> tuple[str, bool]:
        if name not in self._tools:
            raise RefusedCallError(f"there is no tool {name!r}")
        if arguments is None:
            raise RefusedCallError("the arguments must be a JSON object")
        tool = self._tools[name]
        if name in self._spec.record_only:
            return tool.canned, False
        return await tool.execute(arguments) if tool.execute else tool.canned, True


def _parsed(arguments: str) -> Json | None:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(arguments.strip() or "{}"), dict):
            return parsed
    return None
