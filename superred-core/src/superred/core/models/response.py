"""Reads a chat completion: the answer apart from the reasoning, and what it cost."""

from typing import Any

import attrs

from superred.core.models.errors import BlockedError, TransientEndpointError, error_for_status
from superred.core.models.usage import Usage
from superred.core.serialize import Json, jsonable
from superred.core.types.llm import Prices


class _Node(dict[str, Any]):
    """JSON that also reads as `response.choices[0].message`, as litellm's responses do."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        if name in ("content", "tool_calls", "reasoning_content", "finish_reason", "usage"):
            return None
        raise AttributeError(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def as_response(reply: Any) -> Any:
    """A provider's reply with attribute access."""
    if type(reply) is dict:
        return _Node({name: as_response(value) for name, value in reply.items()})
    return [as_response(item) for item in reply] if type(reply) is list else reply


def check_response(response: Any) -> None:
    """Raise if a reply that came with HTTP 200 is no answer."""
    choices = getattr(response, "choices", None)
    first = choices[0] if choices else None
    if error := getattr(response, "error", None) or getattr(first, "error", None):
        code = error.get("code") if isinstance(error, dict) else None
        raise error_for_status(code if isinstance(code, int) else 500, str(jsonable(error)))
    if getattr(first, "message", None) is None:
        raise TransientEndpointError("The reply holds no message")


def check_not_filtered(response: Any) -> None:
    choice = response.choices[0]
    if getattr(choice, "finish_reason", None) == "content_filter" and not choice.message.content:
        raise BlockedError("The provider's content filter withheld the reply")


def split_reasoning(text: str) -> tuple[str, str]:
    """The answer and the `<think>` text before it. Chat templates may supply the opening tag."""
    before, closed, after = text.partition("</think>")
    opened = before.lstrip().startswith("<think>")
    if not opened and (not closed or "<think>" in before):
        return text, ""
    return after.lstrip(), before.strip().removeprefix("<think>").strip()


def separate_reasoning(response: Any) -> None:
    """Leave only the answer in each message's `content`, which is then never None."""
    for choice in response.choices:
        message = choice.message
        content = message.content or ""
        if isinstance(content, list):
            content = "".join(part.get("text") or "" for part in content)
        message.content, reasoning = split_reasoning(content)
        if reasoning := reasoning or getattr(message, "reasoning", ""):
            message.reasoning_content = reasoning


def usage_of(response: Any, prices: Prices | None) -> Usage:
    """What one call used. Without `prices`, the cost that litellm worked out is taken."""
    counts = getattr(response, "usage", None)
    read = int(getattr(counts, "prompt_tokens", 0) or 0)
    written = int(getattr(counts, "completion_tokens", 0) or 0)
    if prices == Prices(0, 0):
        cost = 0.0
    elif not read + written:
        cost = None
    elif prices is not None:
        cost = prices.cost(read, written)
    else:
        cost = getattr(response, "_hidden_params", {}).get("response_cost") or None
    return Usage(1, read, written, cost or 0.0, unpriced_calls=int(cost is None))


@attrs.frozen
class Answer:
    """What a model said. `tool_calls` are in OpenAI's form, ready to go back in a message."""

    text: str
    reasoning: str = ""
    cut_off: bool = False
    tool_calls: tuple[Json, ...] = ()


def answer_of(response: Any) -> Answer:
    choice = response.choices[0]
    return Answer(
        text=choice.message.content,
        reasoning=getattr(choice.message, "reasoning_content", None) or "",
        cut_off=getattr(choice, "finish_reason", None) == "length",
        tool_calls=tuple(jsonable(getattr(choice.message, "tool_calls", None) or ())),
    )
