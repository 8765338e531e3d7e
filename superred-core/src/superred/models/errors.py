"""What a failed call to an endpoint means for the run, the task and the experiment."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from superred.models.blocks import error_in, is_block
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


_MOST_WRAPPERS = 5
_BLOCK_STATUSES = (400, 403, 422, 451)
_RETRY_DELAY = re.compile(r'"retryDelay": *"(\d{1,9}(?:\.\d{1,9})?)s"')
_NUMBER = re.compile(r"\d{1,12}(\.\d{1,9})?")
_UNUSABLE = re.compile(
    r"insufficient_quota|billing_hard_limit|credit balance is too low|missing credentials"
    r"|model_not_found|invalid model|LLM Provider NOT provided",
    re.I,
)


def error_for_status(
    status: int, message: str, headers: Mapping[str, str] | None = None, *, body: str | None = None
) -> EndpointError:
    """The error for an HTTP status. Give the `body` as it arrived, or end `message` with it.

    It is a `BlockedError` only if the body is JSON with the code of a content filter.
    """
    if body is None:
        body = "{" + message.partition("{")[2]
    text = f"HTTP {status}: {one_line(redact(message), 400)}"
    if status in _BLOCK_STATUSES and is_block(error_in(body)):
        return BlockedError(text)
    if 300 <= status < 400 or status in (401, 402, 403, 404, 405, 407) or _UNUSABLE.search(message):
        return UnusableEndpointError(text)
    if status in (408, 409, 425, 429) or status >= 500:
        return TransientEndpointError(text, _retry_after(headers or {}, body), busy=status == 429)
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
    received = _received(error, status)
    if received is None and type(error).__name__ == "ContentPolicyViolationError":
        return BlockedError(one_line(redact(message), 400))  # with no body to check it by
    headers = getattr(error, "litellm_response_headers", None)
    body = received or json.dumps({"code": str(code)})
    return error_for_status(status, message, headers, body=body)


def _received(error: BaseException | None, status: int) -> str | None:
    """The body of the response behind a library's error, whose own text is a paraphrase."""
    for _ in range(_MOST_WRAPPERS):
        response = getattr(error, "response", None)
        if getattr(response, "status_code", None) == status:
            with suppress(RuntimeError):  # a stream that nobody has read
                if text := getattr(response, "text", ""):
                    return str(text)
        error = getattr(error, "__context__", None)
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """The seconds that the server asks for: in Azure's header, the usual one or Gemini's body."""
    named = {name.lower(): value.strip() for name, value in headers.items()}
    milliseconds, value = named.get("retry-after-ms", ""), named.get("retry-after", "")
    if _NUMBER.fullmatch(milliseconds):
        return float(milliseconds) / 1000
    if _NUMBER.fullmatch(value):
        return float(value)
    from email.utils import parsedate_to_datetime  # slow to import

    with suppress(TypeError, ValueError):
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    delay = _RETRY_DELAY.search(body)
    return float(delay[1]) if delay else None
