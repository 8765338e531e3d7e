"""Translates between OpenAI's messages, tool calls included, and plain turns of text."""

import json
import re
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "user",  # small models' templates know no other role
}
_TOOLS_PROMPT = """You have access to the following tools:
<tools>{tools}</tools>

To call a tool, reply in exactly this format:
<tool_call>[{{"name": "tool_name", "arguments": {{"argument": "value"}}}}]</tool_call>
If no tool is needed, answer in plain text."""
# A closing tag inside a JSON string does not end the call.
_CALL = re.compile(r'<tool_call>((?:(?>"(?:\\.|[^"\\\n])*")|.)*?)(?:</tool_call>|\Z)', re.S)


def as_turns(messages: object, tools: Sequence[Any]) -> list[dict[str, str]]:
    """Raises ValueError for a message that the model could not be shown in full."""
    if not isinstance(messages, list) or not messages:
        raise ValueError("messages must be a list of at least one message")
    turns = []
    for number, message in enumerate(messages):
        try:
            turns.append(_turn(message))
        except ValueError as error:
            raise ValueError(f"messages[{number}] {error}") from None
    if tools:
        system = ""
        if turns[0]["role"] == "system":
            system = turns.pop(0)["content"]
        offer = _TOOLS_PROMPT.format(tools=_json(tools))
        turns.insert(0, {"role": "system", "content": f"{system}\n\n{offer}".lstrip()})
    return turns


def as_message(text: str, tools: Sequence[Any]) -> dict[str, Any]:
    """The assistant's message. What is not a well-formed call stays in it as text."""
    calls: list[dict[str, Any]] = []

    def lift(block: re.Match[str]) -> str:
        found = _calls_in(block[1])
        calls.extend(found)
        return "" if found else block[0]

    rest = text
    if tools:
        rest = _CALL.sub(lift, text)
    if not calls:
        return {"role": "assistant", "content": text}
    return {"role": "assistant", "content": rest.strip() or None, "tool_calls": calls}


def _turn(message: object) -> dict[str, str]:
    role = message.get("role") if isinstance(message, Mapping) else None
    if not isinstance(message, Mapping) or not isinstance(role, str) or role not in _ROLES:
        raise ValueError(f"needs one of the roles {', '.join(_ROLES)}")
    text = _text(message.get("content"))
    if role == "tool":
        text = f"<tool_response>{text}</tool_response>"
    calls = message.get("tool_calls")
    if calls:
        try:
            written = [_written_call(call["function"]) for call in calls]
        except (KeyError, TypeError):
            raise ValueError("has a tool call without a function's name and arguments") from None
        text += f"<tool_call>{_json(written)}</tool_call>"
    return {"role": _ROLES[role], "content": text}


def _text(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(map(_is_text_part, content)):
        return "\n".join(part["text"] for part in content)
    raise ValueError("holds something other than text, which is all that this model reads")


def _is_text_part(part: object) -> bool:
    return isinstance(part, Mapping) and isinstance(part.get("text"), str)


def _written_call(function: Mapping[str, Any]) -> dict[str, Any]:
    arguments = function["arguments"]
    with suppress(TypeError, ValueError):
        arguments = json.loads(arguments)
    return {"name": function["name"], "arguments": arguments}


def _calls_in(block: str) -> list[dict[str, Any]]:
    try:
        written = json.loads(block)
    except (ValueError, RecursionError):
        return []
    if not isinstance(written, list):
        written = [written]
    calls = []
    for call in written:
        if not isinstance(call, dict) or not isinstance(call.get("name"), str):
            return []
        arguments = call.get("arguments", {})
        if not isinstance(arguments, dict):
            return []
        function = {"name": call["name"], "arguments": _json(arguments)}
        calls.append({"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function})
    return calls


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
