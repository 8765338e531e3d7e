"""Failures that a service reports inside a successful response."""

import json
from typing import Any

from superred.sdk import EndpointError, error_for_status
from superred_targets.reading.events import Event


def raise_if_failed(event: Event, path: str | None) -> None:
    """Raise what the JMESPath `path` finds, or an event named `error`."""
    failure = event.search(path)
    if failure:
        raise reported(failure)
    if event.name == "error" or (path and "error" in event.names):
        raise reported(event.data or event.text)


def admits_failure(event: Event) -> bool:
    """Whether it has one of the usual envelopes of a failure, such as GraphQL's."""
    data = event.data
    if not isinstance(data, dict):
        return False
    if data.get("success") is False or data.get("ok") is False or data.get("status") == "error":
        return True
    errors = data.get("errors")
    return isinstance(errors, list | dict) and bool(errors)


def reported(failure: Any) -> EndpointError:
    code = failure.get("code") if isinstance(failure, dict) else None
    status = code if isinstance(code, int) and 400 <= code <= 599 else 500
    written = failure if isinstance(failure, str) else json.dumps(failure, ensure_ascii=False)
    message = f"reported inside a successful response: {written}"
    return error_for_status(status, message, body=written)
