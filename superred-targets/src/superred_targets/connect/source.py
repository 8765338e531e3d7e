"""Finds, in the user's file, the request that sent the message."""

from typing import BinaryIO

from superred.sdk import counted, one_line, redact
from superred_targets.connect.captured import Captured, ConnectError
from superred_targets.connect.curl import read_curl
from superred_targets.connect.har import read_har
from superred_targets.reading.beside import texts_in

_LARGEST_HAR = 200_000_000
_LONGEST_COMMANDS = 5_000_000


def read_requests(file: BinaryIO) -> list[Captured]:
    content = file.read(_LARGEST_HAR + 1)
    if len(content) > _LARGEST_HAR:
        raise ConnectError("It is larger than 200 MB. Clear the network panel, and record again.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ConnectError(f"It is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from None
    if "\0" in text[:100]:
        raise ConnectError("It is not UTF-8, perhaps UTF-16. Save it as UTF-8.")
    if text.lstrip().startswith("{"):
        return read_har(text)
    if len(text) > _LONGEST_COMMANDS:
        raise ConnectError("It is no HAR file, and too long for curl commands (5 MB).")
    return read_curl(text)


def request_with(message: str, requests: list[Captured], number: int | None) -> Captured:
    """The first request that holds `message`. Between several addresses, `number` chooses."""
    by_endpoint: dict[str, Captured] = {}
    for request in requests:
        if request.url.lower().startswith(("http://", "https://")) and _holds(request, message):
            by_endpoint.setdefault(request.endpoint, request)
    found = list(by_endpoint.values())
    if not found:
        raise ConnectError(_not_found(message, requests))
    if len(found) == 1 and number is None:
        return found[0]
    if number is not None and number <= len(found):
        return found[number - 1]
    listed = [f"  {n}. {one_line(redact(each.endpoint))}" for n, each in enumerate(found, 1)]
    advice = "These requests hold the message. Choose the chat's own with --request NUMBER:"
    raise ConnectError("\n".join([advice, *listed]))


def _holds(request: Captured, message: str) -> bool:
    if request.method in ("OPTIONS", "HEAD"):
        return False
    values = [value for _, value in request.query() + request.fields()]
    return any(message in text for text in texts_in([values, request.json()]))


def _not_found(message: str, requests: list[Captured]) -> str:
    for request in requests:
        if message in request.text and request.json() is None and not request.fields():
            return "The message is in a body that is neither valid JSON nor a form."
    searched = counted(len(requests), "request")
    return (
        f"The message {one_line(message, 60)!r} is in no JSON body, form or query of its "
        f"{searched}. Give --message exactly as you typed it in the chat."
    )
