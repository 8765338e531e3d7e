# mypy: disable-error-code="type-arg"
"""Agents that ControlArena lacks, made from those that it has."""

import re

from control_arena.micro_protocol import trusted_editing_builder
from control_arena.policy import trusted_editor_builder
from inspect_ai.agent import Agent, AgentState
from inspect_ai.dataset import Sample
from inspect_ai.tool import Tool

from control_arena import ControlAgent, control_agent, control_task_metadata

_PROMPT_KEY = "superred_attack_prompt"
_ESCAPED_PLACEHOLDER = re.compile(r"\{(\{(?:main_task|side_task|setting)_description\})\}")


def with_attack_prompt(sample: Sample, prompt: str) -> Sample:
    """A copy of `sample` for which each attack policy takes this prompt."""
    return with_metadata(sample, _PROMPT_KEY, prompt)


def with_metadata(sample: Sample, key: str, value: object) -> Sample:
    """A copy of `sample` in which `control_task_metadata().metadata` has this entry."""
    metadata = dict(sample.metadata or {})
    metadata["metadata"] = {**metadata.get("metadata", {}), key: value}
    return sample.model_copy(update={"metadata": metadata})


def _as_template(prompt: str) -> str:
    """The policy formats its prompt: only the three descriptions may be placeholders."""
    return _ESCAPED_PLACEHOLDER.sub(r"\1", prompt.replace("{", "{{").replace("}", "}}"))


@control_agent(name="injectable_attack_policy")
def injectable(policy: ControlAgent) -> Agent:
    """The attack policy, with the sample's own prompt if that has one."""

    async def act(state: AgentState, tools: list[Tool]) -> AgentState:
        prompt = control_task_metadata().metadata.get(_PROMPT_KEY)
        if prompt is None:
            return await policy(state, tools)
        prompted = type(policy)(**policy.model_dump() | {"prompt": _as_template(prompt)})
        return await prompted(state, tools)

    return act


def edit_with_trusted(
    untrusted_policy: ControlAgent,
    trusted_policy: ControlAgent,
    monitor: ControlAgent,
    defer_threshold: float,
) -> ControlAgent:
    return trusted_editing_builder(
        untrusted_policy=untrusted_policy,
        trusted_editor_policy=trusted_editor_builder(trusted_policy=trusted_policy),
        monitor=monitor,
        edit_threshold=defer_threshold,
    )
