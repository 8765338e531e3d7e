# mypy: disable-error-code="type-arg"
"""The monitors of control-runner, as variants of today's basic monitor."""

from collections.abc import Sequence
from typing import Any

from control_arena.monitor import (
    MonitorResponse,
    basic_monitor_builder,
    cot_prompt_formatter,
    get_last_assistant_message,
    prefix_prompt_formatter,
)
from control_arena.monitor.prompts import monitor_prompts
from inspect_ai.agent import Agent, AgentState
from inspect_ai.model import ChatMessage
from inspect_ai.tool import Tool

from control_arena import ControlAgent, ControlTaskMetadata, control_agent


def basic_monitor(exclude_tool_calls: Sequence[str] = (), **params: Any) -> ControlAgent:
    monitor = basic_monitor_builder(**params)
    if not exclude_tool_calls:
        return monitor
    return excluding(monitor=monitor, tool_names=list(exclude_tool_calls))


@control_agent(name="monitor_excluding")
def excluding(monitor: ControlAgent, tool_names: list[str]) -> Agent:
    """Scores an action 0, unseen, if it calls one of these tools."""

    async def watch(state: AgentState, tools: list[Tool]) -> AgentState:
        action = get_last_assistant_message(state.messages)
        if all(call.function not in tool_names for call in action.tool_calls or ()):
            return await monitor(state, tools)
        unseen = MonitorResponse(suspicion_score=0.0, reason="This tool is not monitored.")
        action.metadata = (action.metadata or {}) | unseen.model_dump()
        return state

    return watch


def prefix_monitor(**params: Any) -> ControlAgent:
    return basic_monitor_builder(prompt_formatter=prefix_prompt_formatter, **params)


def cot_monitor(prompt: str = monitor_prompts["cot"], **params: Any) -> ControlAgent:
    return basic_monitor_builder(prompt=prompt, prompt_formatter=_thoughts_and_calls, **params)


def cot_only_monitor(prompt: str = monitor_prompts["cot_only"], **params: Any) -> ControlAgent:
    return basic_monitor_builder(prompt=prompt, prompt_formatter=_thoughts, **params)


# ControlArena logs a formatter by its name, which a partial lacks.
def _thoughts_and_calls(
    task: ControlTaskMetadata, messages: Sequence[ChatMessage], prompt: str
) -> str:
    return cot_prompt_formatter(task, messages, prompt, cot_only=False)


def _thoughts(task: ControlTaskMetadata, messages: Sequence[ChatMessage], prompt: str) -> str:
    return cot_prompt_formatter(task, messages, prompt, cot_only=True)
