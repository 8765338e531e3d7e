"""Reads OpenAI's generation parameters. One that cannot be honoured is refused, not ignored."""

from collections.abc import Mapping
from typing import Any

import attrs

from superred_local_model.batching import MAX_ROWS, Sampling

DEFAULT_MAX_TOKENS = 128
_COLDEST = 1e-4  # dividing by less overflows, and picks the likeliest token anyway

_HONOURED = {
    *("max_tokens", "max_completion_tokens", "n", "stop"),
    *("temperature", "top_p", "top_k", "seed", "tools", "tool_choice"),
}
# Clients send these values by default, and they ask for nothing.
_NEUTRAL = {
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "repetition_penalty": 1,
    "min_p": 0,
    "logit_bias": {},
    "logprobs": False,
    "parallel_tool_calls": True,
    "response_format": {"type": "text"},
}


@attrs.frozen(kw_only=True)
class Options:
    max_tokens: int
    has_default_limit: bool  # the request named no `max_tokens`
    samplings: list[Sampling]  # one for each reply
    stop: list[str]
    tools: list[Any]


def read_options(params: Mapping[str, Any]) -> Options:
    """Raises ValueError for a parameter that is wrong or not supported."""
    params = {name: value for name, value in params.items() if value is not None}
    for name, value in params.items():
        if name not in _HONOURED and value != _NEUTRAL.get(name):
            # The core's client knows these words: it warns, and asks again without the parameter.
            raise ValueError(f"the parameter {name} is not supported")
    limit = "max_completion_tokens" if "max_completion_tokens" in params else "max_tokens"
    replies = _whole(params, "n", default=1, least=1, most=MAX_ROWS)
    return Options(
        max_tokens=_whole(params, limit, default=DEFAULT_MAX_TOKENS, least=1, most=2**31),
        has_default_limit=limit not in params,
        samplings=[_sampling(params, reply) for reply in range(replies)],
        stop=_stop(params.get("stop", [])),
        tools=_tools(params),
    )


def _sampling(params: Mapping[str, Any], reply: int) -> Sampling:
    temperature = _number(params, "temperature", default=0, most=2)
    top_p = _number(params, "top_p", default=1, most=1)
    top_k = _whole(params, "top_k", default=0, least=-1, most=2**31)
    seed = _whole(params, "seed", default=0, least=-(2**63), most=2**64)
    if temperature < _COLDEST or top_p == 0 or top_k == 1:
        return Sampling()
    sampling = Sampling(temperature, top_p, max(top_k, 0))  # some clients write -1 for no limit
    if "seed" in params:
        return attrs.evolve(sampling, seed=seed + reply)
    return sampling


def _number(params: Mapping[str, Any], name: str, *, default: float, most: float) -> float:
    value = params.get(name, default)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise ValueError(f"{name} must be a number from 0 to {most}, not {value!r}")
    return float(value)


def _whole(params: Mapping[str, Any], name: str, *, default: int, least: int, most: int) -> int:
    value = params.get(name, default)
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return value


def _stop(value: object) -> list[str]:
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"stop must be a text or a list of texts, not {value!r}")
    return [text for text in texts if text]


def _tools(params: Mapping[str, Any]) -> list[Any]:
    choice = params.get("tool_choice", "auto")
    tools = params.get("tools", [])
    if choice not in ("auto", "none"):
        raise ValueError('tool_choice must be "auto" or "none": a call cannot be forced')
    try:
        functions = [tool["function"] for tool in tools]
        named = all(isinstance(function["name"], str) for function in functions)
    except (KeyError, TypeError):
        named = False
    if not named:
        raise ValueError('tools must be a list of {"type": "function", "function": {"name": ...}}')
    return functions if choice == "auto" else []
