"""What a failed call to an endpoint means for the run, the task and the experiment."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from superred.core.text import one_line, redact


class EndpointError(Exception):
    """This request failed, and would fail again. Its task is an error."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class BlockedError(EndpointError):
    """A content filter refused the prompt. From a target, that is a run which held."""


class TransientEndpointError(EndpointError):
    """The same request may work later, so it is retried."""

    def __init__(self, message: str, retry_after_s: float | None = None, busy: bool = False):
        super().__init__(message)
        self.retry_after_s = retry_after_s
        self.busy = busy


class UnusableEndpointError(EndpointError):
    """No request will work until someone steps in. A few such tasks stop the experiment."""


_POLICY = re.compile(
    r"content[_ ]?(policy|filter|management policy)|ResponsibleAIPolicyViolation"
    r"|invalid_prompt|safety system|prohibited_content",
    re.I,
)
_SPENT = re.compile(r"insufficient_quota|billing_hard_limit|credit balance is too low", re.I)
_UNKNOWN_MODEL = re.compile(r"model_not_found|invalid model|LLM Provider NOT provided", re.I)


def error_for_status(
    status: int, message: str, headers: Mapping[str, str] | None = None
) -> EndpointError:
    """The error for an HTTP status. `message` should hold the body, with its error code."""
    text = f"HTTP {status}: {one_line(redact(message), 400)}"
    if status == 400 and _POLICY.search(message):
        return BlockedError(text)
    if status in (401, 402, 403, 404) or _SPENT.search(message) or _UNKNOWN_MODEL.search(message):
        return UnusableEndpointError(text)
    if status in (408, 409, 425, 429) or status >= 500:
        return TransientEndpointError(text, _retry_after(headers or {}), busy=status == 429)
    return EndpointError(text)


def as_endpoint_error(error: BaseException) -> EndpointError | None:
    """What `error` or its cause means, if it came from our client, litellm or the OpenAI SDK."""
    for cause in _causes(error):
        if isinstance(cause, EndpointError):
            return cause
        # By name, since importing either library takes seconds.
        if any(base.__name__ == "OpenAIError" for base in type(cause).__mro__):
            message = str(cause)
            if (code := getattr(cause, "code", None)) and str(code) not in message:
                message += f" ({code})"
            headers = getattr(cause, "litellm_response_headers", None)
            return error_for_status(getattr(cause, "status_code", None) or 500, message, headers)
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = next((text for name, text in headers.items() if name.lower() == "retry-after"), "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return None
