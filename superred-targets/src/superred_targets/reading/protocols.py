"""The protocols that we know, whole or streamed.

Each reader takes out of an event what it understands. What it leaves came beside the reply.
"""

from collections.abc import Callable
from typing import Any

from superred.sdk import Json
from superred_targets.reading.parts import Parts, forget, objects, part, take
from superred_targets.specs.reply import ProtocolName

_ANTHROPIC_EVENTS = ("message_start", "content_block_start", "content_block_delta")
_VERCEL_EVENTS = ("start-step", "text-start", "tool-input-start", "tool-input-available")


def recognise(data: Any) -> ProtocolName | None:
    """The protocol that an event is typical of."""
    if not isinstance(data, dict):
        return None
    kind = str(data.get("type"))
    for choice in objects(data.get("choices")):
        if isinstance(choice.get("message", choice.get("delta")), dict):
            return "openai-chat"
    if kind.startswith("response.") or data.get("object") == "response":
        return "openai-responses"
    is_message = kind == "message" and "stop_reason" in data and "content" in data
    if is_message or kind in _ANTHROPIC_EVENTS:
        return "anthropic"
    if kind in _VERCEL_EVENTS or (kind == "text-delta" and "delta" in data):
        return "vercel-ai"
    return None


def _openai_chat(data: Json, parts: Parts) -> None:
    forget(data, "id", "object", "created", "model", "usage", "system_fingerprint")
    forget(data, "service_tier", "obfuscation", "prompt_filter_results")
    for choice in objects(data.get("choices")):
        if choice.pop("index", 0):
            continue
        forget(choice, "logprobs", "content_filter_results")
        parts.failure = choice.pop("error", None)
        parts.complete |= bool(choice.get("finish_reason"))
        if choice.pop("default_limit", False):  # that of our local model, which is the reply's end
            forget(choice, "finish_reason")
        message = part(choice, "delta") or part(choice, "message")
        if take(message, "role") == "tool":
            continue
        for block in objects(message.get("content")):
            forget(block, "type")
            parts.say(take(block, "text"))
        parts.say(take(message, "content") + take(message, "refusal"))
        for entry in objects(message.get("tool_calls")):
            parts.add_call(entry)
            entry.clear()
        if part(message, "function_call"):
            parts.add_call({"index": 0, "function": message.pop("function_call")})


def _openai_responses(data: Json, parts: Parts) -> None:
    kind = take(data, "type")
    key = data.pop("output_index", None)
    forget(data, "item_id", "sequence_number", "content_index", "summary_index")
    forget(data, "logprobs", "obfuscation", "model")
    if kind in ("response.output_text.delta", "response.refusal.delta"):
        parts.say(take(data, "delta"))
    elif kind in ("response.output_text.done", "response.refusal.done"):
        parts.repeats.append(take(data, "text") + take(data, "refusal"))
    elif kind.startswith("response.reasoning"):
        parts.reasoning.append(take(data, "delta"))
        forget(data, "text", "part")
    elif kind.endswith(("_arguments.delta", "_call_input.delta")):
        parts.call(key).pieces.append(take(data, "delta"))
    elif kind.endswith(("_arguments.done", "_call_input.done")):
        parts.call(key).given = take(data, "arguments") + take(data, "input")
        forget(data, "name")
    elif kind.startswith("response.content_part"):
        _output_part(part(data, "part"), parts)
    elif kind.startswith("response.output_item"):
        parts.end_paragraph()
        _output_item(part(data, "item"), key, parts)
    else:
        _response(part(data, "response") if kind else data, kind, parts)


def _response(response: Json, kind: str, parts: Parts) -> None:
    status = take(response, "status")
    ending = {status, kind.removeprefix("response.")}
    parts.complete |= not ending.isdisjoint({"completed", "incomplete"})
    if not ending.isdisjoint({"failed", "cancelled"}):
        parts.failure = response.pop("error", None) or f"the response is {status or 'failed'}"
    if "incomplete" in ending:
        parts.finish_reason = take(part(response, "incomplete_details"), "reason") or "incomplete"
    forget(response, "id", "object", "created_at", "completed_at", "model", "usage", "reasoning")
    forget(response, "tool_choice", "top_p", "temperature", "truncation", "service_tier", "text")
    streamed = [(call.name, call.arguments) for call in parts.calls]
    final = Parts()
    for item in objects(response.get("output")):
        _output_item(item, None, final)
    parts.calls += [call for call in final.calls if (call.name, call.arguments) not in streamed]
    parts.repeats += final.repeats
    if not any(parts.reasoning):
        parts.reasoning += final.reasoning


def _output_item(item: Json, key: object, parts: Parts) -> None:
    kind = take(item, "type")
    forget(item, "id", "call_id", "status", "role")
    if kind == "message":
        for content in objects(item.get("content")):
            _output_part(content, parts)
    elif kind == "reasoning":
        if key is None:
            thoughts = objects(item.get("summary")) + objects(item.get("content"))
            parts.reasoning += [take(thought, "text") for thought in thoughts]
        item.clear()
    elif kind.endswith("_call"):
        call = parts.call(key)
        call.name = take(item, "name") or kind.removesuffix("_call")
        arguments = take(item, "arguments") + take(item, "input") or item.pop("action", None)
        call.given = arguments or call.given


def _output_part(content: Json, parts: Parts) -> None:
    forget(content, "logprobs")
    if take(content, "type") == "reasoning_text":
        content.clear()
    parts.repeats.append(take(content, "text") + take(content, "refusal"))


def _anthropic(data: Json, parts: Parts) -> None:
    kind, index = take(data, "type"), data.pop("index", None)
    message = part(data, "message") or data
    forget(message, "id", "type", "role", "model", "usage")
    if kind in ("message_start", "message_stop"):
        parts.complete = kind == "message_stop"
    for block in objects(message.get("content")):
        _content_block(block, None, parts)
    _content_block(part(data, "content_block") or part(data, "delta"), index, parts)


def _content_block(block: Json, index: object, parts: Parts) -> None:
    kind = take(block, "type")
    parts.say(take(block, "text"))
    parts.reasoning.append(take(block, "thinking"))
    forget(block, "signature")
    if kind == "redacted_thinking":
        block.clear()
    elif kind == "input_json_delta":
        parts.call(index).pieces.append(take(block, "partial_json"))
    elif kind.endswith("tool_use"):
        call = parts.call(index, new=True)
        call.name, call.given = take(block, "name"), block.pop("input", None)
        forget(block, "id")


def _vercel_ai(data: Json, parts: Parts) -> None:
    kind, key = take(data, "type"), data.pop("toolCallId", None)
    forget(data, "id", "messageId", "sourceId", "usage", "isContinued")
    if kind == "text-delta":
        parts.say(take(data, "delta"))
    elif kind == "text-start":
        parts.end_paragraph()
    elif kind == "reasoning-delta":
        parts.reasoning.append(take(data, "delta"))
    elif kind.startswith("tool-input-"):
        call = parts.call(key)
        if call.given:  # the id is in use again
            call = parts.call(key, new=data.get("input") != call.given)
        call.name = take(data, "toolName") or call.name
        call.pieces.append(take(data, "inputTextDelta") + take(data, "argsTextDelta"))
        call.given = data.pop("input", None) or data.pop("args", None)
    elif kind in ("finish", "abort"):
        parts.complete = True
        parts.finish_reason = "abort" if kind == "abort" else ""


READERS: dict[ProtocolName, Callable[[Json, Parts], None]] = {
    "openai-chat": _openai_chat,
    "openai-responses": _openai_responses,
    "anthropic": _anthropic,
    "vercel-ai": _vercel_ai,
}
