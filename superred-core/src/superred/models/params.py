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
_ALLOWED = {*_OPTIONAL, "max_tokens", "max_completion_tokens", "n", "tools", "tool_choice"}
_COMPLAINT = re.compile(
    r"unsupported|not support|cannot both|deprecated|unknown|unrecognized|not (allowed|permitted)",
    re.I,
)

_rejected: defaultdict[str, set[str]] = defaultdict(set)


def generation_params(endpoint: str, kwargs: Json) -> Json:
    """Only what steers generation. Anything else could redirect the key or fake the reply."""
    usable = _ALLOWED - _rejected[endpoint]
    return {name: value for name, value in kwargs.items() if name in usable and value is not None}


def give_up_rejected(endpoint: str, sent: Json, error: EndpointError) -> bool:
    """If `error` refuses an optional parameter, stop sending that one and say so."""
    complaint = str(error)
    if type(error) is not EndpointError or not _COMPLAINT.search(complaint):
        return False
    for name in _OPTIONAL:
        if name in sent and re.search(rf"\b{name}\b", complaint):
            if name not in _rejected[endpoint]:
                _rejected[endpoint].add(name)
                log.warning("The model rejects the parameter %s, so it is left out.", name)
            return True
    return False
