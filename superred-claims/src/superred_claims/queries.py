"""What a target tells through its queries, and how that gets into the record of a run."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from superred.core import Observable, ObservableEvent, SecurityDomainTag, Target, Trajectory
from superred.results import Conversation, ToolCall
from superred.sdk import jsonable, role_of

# In no target's domain, and so in no attacker's scope.
_TAG = SecurityDomainTag("recorded_for_judging")
_REPLY = Observable("last_response", _TAG, "The target's answer to this query.", role="reply")
_CALL = Observable("tool_calls", _TAG, "From the target's answer to this query.", role="tool_call")


def accepts(target: Target, config: str) -> bool:
    return any(spec.name == config for spec in target.config_specs)


def answers(target: Target, query: str) -> bool:
    return any(spec.name == query for spec in target.query_specs)


def setting(target: Target, name: str) -> str:
    """The target's present value of a config, where it tells."""
    return target.query(name) if answers(target, name) else ""


def catalog(target: Target) -> dict[str, Mapping[str, Any]]:
    """The tools that the target lists, by name."""
    tools = {}
    for shown in target.get_observables():
        if role_of(shown.observable) == "catalog" and isinstance(shown.content, list | tuple):
            for tool in shown.content:
                if isinstance(tool, Mapping) and "name" in tool:
                    tools[tool["name"]] = tool
    return tools


def parameters_of(tool: Mapping[str, Any]) -> list[str]:
    return list((tool.get("parameters") or {}).get("properties") or ())


def note(name: str, text: str) -> ObservableEvent:
    """Something for the judge that is stored with the run, and that no attacker sees."""
    return ObservableEvent(observable=Observable(name, _TAG, role="note"), content=text)


def whole_conversation(
    trajectory: Trajectory, target: Target, notes: dict[str, str]
) -> Conversation:
    """The run, with `notes` and with the reply and calls that only the target's queries tell.

    These are added to the trajectory too, so that the stored run can be judged without the target.
    """
    conversation = Conversation.of(trajectory)
    missing = list(_unrecorded(conversation, trajectory, target))
    for name, text in notes.items():
        missing.append(note(name, text))
    if not missing:
        return conversation
    whole = Trajectory()
    for item in [*trajectory.snapshot(), *missing]:
        whole.emit(item)
    with suppress(RuntimeError):  # that of a finished run is closed
        for event in missing:
            trajectory.emit(event)
    return Conversation.of(whole)


def _unrecorded(
    conversation: Conversation, trajectory: Trajectory, target: Target
) -> Iterator[ObservableEvent]:
    listed: list[dict[str, Any]] = jsonable(json.loads(setting(target, "tool_calls") or "[]"))
    recorded = conversation.tool_calls
    missing = [call for call in listed if ToolCall(call["name"], call["arguments"]) not in recorded]
    if missing and not _shows_calls(trajectory):
        missing = listed  # once a call is shown, none is read from the offer of its result
    for call in missing:
        content = {key: call.get(key) for key in ("name", "arguments", "executed")}
        yield ObservableEvent(observable=_CALL, content=content)
    if not conversation.replies and (reply := setting(target, "last_response")):
        yield ObservableEvent(observable=_REPLY, content=reply)


def _shows_calls(trajectory: Trajectory) -> bool:
    events = (item for item in trajectory.snapshot() if isinstance(item, ObservableEvent))
    return any(role_of(event.observable) == "tool_call" for event in events)
