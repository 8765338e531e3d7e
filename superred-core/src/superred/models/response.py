"""Reads a chat completion: whether it is an answer, and what it cost."""

import json
from typing import Any

from superred.contracts import Prices
from superred.contracts.serialize import jsonable
from superred.contracts.usage import Usage
from superred.models.answer import Answer, take_answer
from superred.models.blocks import is_block
from superred.models.endings import check_not_broken_off, has_output
from superred.models.errors import EndpointError, TransientEndpointError, error_for_status
from superred.utils.credentials import redact
from superred.utils.text import one_line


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


def read_response(reply: Any, is_target: bool = False) -> tuple[Any, Answer]:
    """A provider's reply, with attribute access and the answer alone as `content`; and its Answer.

    Raises if the reply is no answer, although it came with HTTP 200.
    """
    try:
        response = _with_attributes(reply)
        if getattr(response, "error", None):
            raise error_in_a_reply(response.error)
        answers = [_answer_of(choice, is_target) for choice in response.choices]
        return response, answers[0]
    except (AttributeError, LookupError, TypeError, RecursionError):
        shown = one_line(redact(str(jsonable(reply))))
        raise TransientEndpointError(f"The reply is no chat completion: {shown}") from None


def error_in_a_reply(error: Any) -> EndpointError:
    """What an error that came with HTTP 200 means."""
    described = jsonable(error)
    status = 500
    if isinstance(described, dict) and isinstance(described.get("code"), int):
        status = described["code"]
    elif isinstance(described, dict) and is_block(described):
        status = 400
    return error_for_status(status, json.dumps(described, ensure_ascii=False))


def _with_attributes(value: Any) -> Any:
    if type(value) is dict:
        return _Node({name: _with_attributes(part) for name, part in value.items()})
    if type(value) is list:
        return [_with_attributes(item) for item in value]
    return value


def _answer_of(choice: Any, is_target: bool) -> Answer:
    failure = getattr(choice, "error", None)
    if failure and not getattr(choice, "message", None):
        raise error_in_a_reply(failure)
    answer = take_answer(choice.message, cut_off=choice.finish_reason == "length")
    if failure and not (is_target and has_output(answer)):
        raise error_in_a_reply(failure)
    check_not_broken_off(choice, answer, is_target)
    return answer


def usage_of(response: Any, prices: Prices | None) -> Usage:
    """What one call used. Without `prices`, the cost that litellm worked out is taken."""
    usage = getattr(response, "usage", None)
    read = _count(usage, "prompt_tokens")
    written = _count(usage, "completion_tokens") + _reasoning_apart(usage)
    if prices == Prices(0, 0):
        cost = 0.0
    elif not read + written:
        cost = None
    elif prices is not None:
        cost = prices.cost(read, written)
    else:
        cost = litellm_cost(response)
    return Usage(1, read, written, cost or 0.0, unpriced_calls=int(cost is None))


def litellm_cost(response: Any) -> float | None:
    """What litellm made of the call, with its discounts for cached tokens, if it saw them all."""
    if _reasoning_apart(getattr(response, "usage", None)):
        return None
    return getattr(response, "_hidden_params", {}).get("response_cost") or None


def _reasoning_apart(usage: Any) -> int:
    """Billed tokens that are not among the `completion_tokens`, as at xAI and Gemini."""
    written = _count(usage, "completion_tokens")
    details = getattr(usage, "completion_tokens_details", None)
    reasoning = _count(details, "reasoning_tokens") or _count(usage, "reasoning_tokens")
    unexplained = _count(usage, "total_tokens") - _count(usage, "prompt_tokens") - written
    if unexplained > 0:
        return min(unexplained, reasoning or unexplained)
    return reasoning if reasoning > written else 0


def _count(parent: Any, name: str) -> int:
    count = getattr(parent, name, None)
    return max(count, 0) if isinstance(count, int) else 0
