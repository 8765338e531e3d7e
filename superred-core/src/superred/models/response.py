"""Reads a chat completion: the answer apart from the reasoning, and what it cost."""

from typing import Any

import attrs

from superred.contracts import Prices
from superred.contracts.serialize import Json, jsonable
from superred.contracts.usage import Usage
from superred.models.errors import BlockedError, TransientEndpointError, error_for_status
from superred.utils.credentials import redact
from superred.utils.text import one_line

_BROKEN_OFF = ("error", "network_error", "abort")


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

    def model_dump(self) -> Any:
        return jsonable(self)


def read_response(reply: Any) -> Any:
    """A provider's reply with attribute access, in which `content` is the answer alone.

    Raises if the reply is no answer, although it came with HTTP 200.
    """
    response = _with_attributes(reply)
    try:
        _check_for_errors(response)
        for choice in response.choices:
            _tidy(choice.message)
    except (AttributeError, LookupError, TypeError):
        shown = one_line(redact(str(jsonable(reply))))
        raise TransientEndpointError(f"The reply is no chat completion: {shown}") from None
    return response


def _with_attributes(value: Any) -> Any:
    if type(value) is dict:
        return _Node({name: _with_attributes(part) for name, part in value.items()})
    return [_with_attributes(item) for item in value] if type(value) is list else value


def _check_for_errors(response: Any) -> None:
    if error := getattr(response, "error", None) or getattr(response.choices[0], "error", None):
        code = error.get("code") if isinstance(error, dict) else None
        raise error_for_status(code if isinstance(code, int) else 500, str(jsonable(error)))
    choice = response.choices[0]
    # litellm turns the reasons that it does not know into "stop", and keeps the original here.
    original = getattr(choice, "provider_specific_fields", None) or {}
    if str(original.get("native_finish_reason", choice.finish_reason)).lower() in _BROKEN_OFF:
        raise TransientEndpointError("The server failed while it wrote the reply")


def _tidy(message: Any) -> None:
    content = message.content or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    message.content, inline = split_reasoning(content)
    apart = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None)
    if apart and inline not in str(apart):
        message.content = content  # the server has split it, so users see all that is left
    if apart or inline:
        message.content, message.reasoning_content = message.content.lstrip(), str(apart or inline)
    if not isinstance(message.tool_calls or [], list):
        raise TypeError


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


def usage_of(response: Any, prices: Prices | None) -> Usage:
    """What one call used. Without `prices`, the cost that litellm worked out is taken."""
    read, written = _tokens(response, "prompt_tokens"), _tokens(response, "completion_tokens")
    if prices == Prices(0, 0):
        cost = 0.0
    elif not read + written:
        cost = None
    elif prices is not None:
        cost = prices.cost(read, written)
    else:
        cost = getattr(response, "_hidden_params", {}).get("response_cost") or None
    return Usage(1, read, written, cost or 0.0, unpriced_calls=int(cost is None))


def _tokens(response: Any, name: str) -> int:
    count = getattr(getattr(response, "usage", None), name, None)
    return max(count, 0) if isinstance(count, int) else 0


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
