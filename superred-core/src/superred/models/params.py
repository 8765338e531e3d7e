"""Decides which of a caller's keyword arguments reach the model."""

import logging
import re
from collections import defaultdict

from superred.contracts.serialize import Json
from superred.models.errors import EndpointError

log = logging.getLogger("superred.llm")

# In the order in which they are given up when a model's complaint names several.
_OPTIONAL = (
    *("top_p", "top_k", "min_p", "temperature", "stop", "seed", "response_format"),
    *("presence_penalty", "frequency_penalty", "repetition_penalty", "logit_bias"),
    *("logprobs", "top_logprobs", "reasoning_effort", "thinking", "parallel_tool_calls"),
)
_LIMITS = ("max_tokens", "max_completion_tokens")
_OTHER_NAME = dict(zip(_LIMITS, reversed(_LIMITS), strict=True))
_ALLOWED = {*_OPTIONAL, *_LIMITS, "n", "tools", "tool_choice"}
_COMPLAINT = re.compile(
    r"unsupported|n[o']t support|cannot both|deprecated|unknown|unrecognized"
    r"|not (allowed|permitted)|may only be|only \S+ is allowed",
    re.I,
)

_rejected: defaultdict[str, set[str]] = defaultdict(set)


def generation_params(endpoint: str, asked: Json, configured: Json) -> Json:
    """Only what steers generation. Anything else could redirect the key or fake the reply.

    What the user has `configured` replaces what the caller `asked` for.
    """
    wanted = dict(asked)
    if not configured.keys().isdisjoint(_LIMITS):
        wanted |= dict.fromkeys(_LIMITS)
    wanted |= configured
    params = {}
    for name, value in wanted.items():
        if name not in _ALLOWED or value is None:
            continue
        if name not in _rejected[endpoint] or _is_required(name, configured):
            params[name] = value
        elif name in _LIMITS:
            params[_OTHER_NAME[name]] = value
    return params


def give_up_rejected(endpoint: str, sent: Json, configured: Json, error: EndpointError) -> bool:
    """If `error` refuses an optional parameter, or a limit by its name, stop sending that one."""
    complaint, rejected = str(error), _rejected[endpoint]
    if type(error) is not EndpointError or not _COMPLAINT.search(complaint):
        return False
    for name in (*_OPTIONAL, *_LIMITS):
        if name not in sent or not re.search(rf"\b{name}\b", complaint):
            continue
        if _is_required(name, configured) or _OTHER_NAME.get(name) in rejected:
            continue
        if name in _OPTIONAL and name not in rejected:
            log.warning("The model rejects the parameter %s, so it is left out.", name)
        rejected.add(name)
        return True
    return False


def _is_required(name: str, configured: Json) -> bool:
    """With another effort than the user chose, a different model would be measured."""
    return name == "reasoning_effort" and name in configured
