"""What a failed call to an endpoint means for the run, the task and the experiment."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from superred.utils.credentials import redact
from superred.utils.text import one_line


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


# Codes and providers' own phrases only: an error may quote a prompt that speaks of policies.
_POLICY = re.compile(
    r"content_?(policy|filter)|content (management|filtering) policy|ResponsibleAIPolicyViolation"
    r"|invalid_prompt|result of our safety system|prohibited_content",
    re.I,
)
_UNUSABLE = re.compile(
    r"insufficient_quota|billing_hard_limit|credit balance is too low|missing credentials"
    r"|model_not_found|invalid model|LLM Provider NOT provided",
    re.I,
)


def error_for_status(
    status: int, message: str, headers: Mapping[str, str] | None = None
) -> EndpointError:
    """The error for an HTTP status. `message` should hold the body, with its error code."""
    text = f"HTTP {status}: {one_line(redact(message), 400)}"
    if status == 400 and _POLICY.search(message):
        return BlockedError(text)
    if 300 <= status < 400 or status in (401, 402, 403, 404, 405, 407) or _UNUSABLE.search(message):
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
            return _from_library(cause)
    return None


def _from_library(error: BaseException) -> EndpointError:
    message, status = str(error), getattr(error, "status_code", None)
    body = getattr(error, "body", None)  # litellm overwrites `code` with the status
    code = body.get("code") if isinstance(body, dict) else getattr(error, "code", None)
    if code and str(code) not in message:
        message += f" ({code})"
    # For an error that came with HTTP 200, litellm raises a bare Exception with a made-up 422.
    first = getattr(error.__context__, "__context__", None)
    if not isinstance(status, int) or (status == 422 and type(first) is Exception):
        status = 500
    return error_for_status(status, message, getattr(error, "litellm_response_headers", None))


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
