"""Sends the drafted request once, and completes the draft from the response."""

import re
import uuid
from typing import Any

import aiohttp
import attrs

from superred.sdk import EndpointError, Json, component, one_line, redact
from superred_targets.connect.captured import Captured, ConnectError
from superred_targets.connect.credentials import Environment, resolved
from superred_targets.connect.draft import CONVERSATION_ID, Draft
from superred_targets.connect.reply import places, reply_format
from superred_targets.http.client import content_type_of
from superred_targets.http.steps import Received, Steps
from superred_targets.reading.events import END_OF_STREAM, STREAMS, Event
from superred_targets.reading.reader import Reader, Reading
from superred_targets.reading.target import is_a_web_page
from superred_targets.specs.http import Http
from superred_targets.specs.reply import ReplyFormat

_ASKS_FOR_A_LOGIN = re.compile(r"HTTP (30\d|401|403)")
_EXPIRED = "The copied login may have expired, and Chrome leaves it out of a sanitized HAR file."


@attrs.frozen
class Response:
    status: int
    content_type: str
    received: Received

    def read(self, **params: Any) -> tuple[Reader, Reading]:
        reader = Reader(ReplyFormat(**params), self.content_type)
        for event in self.received.events:
            reader.feed(Event(event.text, event.name))
        if self.received.reader.done:
            reader.feed(Event(END_OF_STREAM))
        return reader, reader.finish()


async def try_out(
    request: Captured, message: str, environment: Environment
) -> tuple[Draft, Response]:
    """A second request is sent only if the service refuses a conversation id that we made up."""
    draft = Draft(request, message, environment, new_ids=True)
    try:
        try:
            return draft, await _send(draft, message)
        except EndpointError:
            if not draft.replaced_ids:
                raise
        draft = Draft(request, message, environment, new_ids=False)
        return draft, await _send(draft, message)
    except EndpointError as error:
        complaint = f"The request failed: {error}"
        if _ASKS_FOR_A_LOGIN.search(complaint):
            complaint += f"\n{_EXPIRED}"
        raise ConnectError(complaint) from None


async def _send(draft: Draft, message: str) -> Response:
    spec: Http = component("target", "http", {**resolved(draft.params), "max_retries": 0}).spec
    steps = Steps(spec)
    steps.values |= {"message": message, "history": [], "session": str(uuid.uuid4())}

    async def read(response: aiohttp.ClientResponse) -> Response:
        received = await steps.receive(response, spec)
        failure = received.reader.reported_failure or received.broken
        if failure:
            raise failure
        return Response(response.status, content_type_of(response), received)

    return await steps.send(spec, read)


def complete(
    draft: Draft, response: Response, message: str, expect: str | None, chosen: str | None
) -> str:
    """Add to the draft how the response is read, and give the reply."""
    events = response.received.events
    excerpt = one_line(redact(response.received.excerpt), 300) or "nothing"
    if response.status == 202 and response.content_type not in STREAMS:
        raise ConnectError(
            f"The service only accepted a job (HTTP 202): {excerpt}\n"
            "Such a file is written by hand: see poll in docs/http.md."
        )
    reader, reading = response.read()
    is_plain = not reading.failure and len({event.name for event in events}) <= 1
    if events and is_a_web_page(events[0].text, [message]):
        raise ConnectError(f"The response is an HTML page: {excerpt}\n{_EXPIRED}")
    if reader.protocol and not chosen and not response.read(protocol=reader.protocol)[1].failure:
        form: Json = {"protocol": reader.protocol}
    elif is_plain and not reader.protocol and not chosen and not _are_json_texts(events, response):
        form = {}
    else:
        form = reply_format(events, message, expect, chosen)
    _, reading = response.read(**form)
    if reading.failure:
        raise ConnectError(str(reading.failure))
    if not reading.text.strip() and not reading.calls:
        raise ConnectError(f"The reply is empty. The response holds: {excerpt}")
    draft.params |= form
    _add_what_the_response_offers(draft, events)
    return reading.text


def _are_json_texts(events: list[Event], response: Response) -> bool:
    are_json = all(isinstance(event.data, str | list) for event in events)
    return are_json and response.content_type in STREAMS


def _add_what_the_response_offers(draft: Draft, events: list[Event]) -> None:
    params = draft.params
    if params.get("protocol") == "vercel-ai":
        for turns in draft.message_lists:
            if "{{history}}" not in turns:
                turns.insert(-1, "{{history}}")
    for event in events:
        for path, key, value in places(event.data):
            if key in ("tool_calls", "toolCalls") and "protocol" not in params:
                params.setdefault("tool_calls", path)
            if value and CONVERSATION_ID.fullmatch(key) and draft.empty_ids and "[" not in path:
                holder, field = draft.empty_ids[0]
                holder[field] = "{{session}}"
                params.setdefault("session", path)
