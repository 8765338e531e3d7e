"""A service behind a URL as a target."""

from collections.abc import Mapping
from functools import partial
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from superred.core import EventHandler, EventResponseHandler
from superred.sdk import (
    Answer,
    BlockedError,
    EndpointError,
    Json,
    PerLoop,
    TransientEndpointError,
    UnusableEndpointError,
    Usage,
    as_text,
    charge,
    describe_error,
    error_for_status,
    jsonable,
    with_retries,
)
from superred_targets.conversation import ConversationTarget, Turn, answer_in
from superred_targets.http_reply import END_OF_STREAM, EVENT_STREAM, Body
from superred_targets.specs.http import Http, Request
from superred_targets.template import fill, placeholders

_LAST_LINES = tuple(f"\ndata:{space}{END_OF_STREAM}".encode() for space in ("", " "))

# The experiment's concurrency is the limit on connections.
_connectors = PerLoop(lambda: aiohttp.TCPConnector(limit=0), aiohttp.TCPConnector.close)


class HttpTarget(ConversationTarget):
    _client: aiohttp.ClientSession

    def __init__(self, spec: Http) -> None:
        takes_documents = "document" in spec.placeholders()
        super().__init__(spec, documents=spec.documents if takes_documents else None)
        self._spec = spec
        self._session_id: object = None

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        self._session_id = None
        async with aiohttp.ClientSession(
            connector=await _connectors.get(),
            connector_owner=False,
            cookie_jar=aiohttp.CookieJar(unsafe=True),  # which accepts those of an IP address
            timeout=aiohttp.ClientTimeout(self._spec.timeout_s),
        ) as self._client:
            await super().run(emit, send_event)

    async def reply(self, turn: Turn) -> Answer:
        spec = self._spec
        for request in () if turn.history else spec.setup:
            await self._exchange(request, turn)
        body = await self._exchange(spec, turn)
        return answer_in(body.text(spec.reply), spec.judge_reasoning)

    async def _exchange(self, request: Request, turn: Turn) -> Body:
        spec, values = self._spec, turn.values()
        if spec.gives_session_ids():
            values["session"] = self._session_id
        body = await with_retries(
            partial(self._send, request, jsonable(values)),
            endpoint=request.url,
            max_retries=spec.max_retries,
            requests_per_minute=spec.requests_per_minute,
        )
        charge(Usage(calls=1, unpriced_calls=1))
        if request.session:
            self._session_id = [self._session_id, *body.search(request.session)][-1]
            if self._session_id is None:
                raise body.lacks(f"id at the session path {request.session!r}")
        return body

    async def _send(self, request: Request, values: Json) -> Body:
        spec = self._spec
        try:
            async with self._client.request(
                request.method,
                _url(request.url, values["session"]),
                headers=_headers(spec.headers, values["session"]),
                params={name: as_text(fill(text, values)) for name, text in request.query.items()},
                json=fill(jsonable(request.body), values),
                proxy=_proxy_for(request.url),
                allow_redirects=False,  # messages and credentials go to the named server only
            ) as response:
                content = await _read(response, spec.max_reply_bytes)
        except TimeoutError:
            raise TransientEndpointError(f"No reply within {spec.timeout_s:g} s") from None
        except ValueError as error:  # a bad address or certificate
            raise UnusableEndpointError(describe_error(error)) from None
        except aiohttp.ClientError as error:
            raise TransientEndpointError(describe_error(error)) from None
        text = content.decode(response.charset or "utf-8", "replace").removeprefix("\ufeff")
        self._check_status(response, text)
        if len(content) > spec.max_reply_bytes:
            raise EndpointError(f"The reply passed max_reply_bytes ({spec.max_reply_bytes:,})")
        body = Body.parse(response.content_type, text)
        body.raise_if(spec.error)
        return body

    def _check_status(self, response: aiohttp.ClientResponse, text: str) -> None:
        status = response.status
        if status in self._spec.blocked_statuses:
            raise BlockedError(f"HTTP {status}")
        if 300 <= status < 400:
            moved_to = response.headers.get("Location")
            raise UnusableEndpointError(
                f"HTTP {status}: the redirect to {moved_to} is not followed"
            )
        if status >= 400:
            message = f"{response.method} {response.url.path}: {text or response.reason}"
            raise error_for_status(status, message, response.headers)


def _url(template: str, session: object) -> str:
    """The session's id stays within one segment of the path."""
    if not placeholders(template):
        return template
    if session is None:
        raise UnusableEndpointError("The url needs {{session}}, but no setup request has given one")
    return str(fill(template, {"session": quote(_plain_id(session), safe="")}))


def _headers(templates: Mapping[str, str], session: object) -> dict[str, str]:
    """A header that holds the session's id is left out until there is one."""
    return {
        name: fill(text.strip(), {"session": _plain_id(session)} if placeholders(text) else {})
        for name, text in templates.items()
        if session is not None or not placeholders(text)
    }


def _plain_id(session: object) -> str:
    text = as_text(session)
    if not (text.isascii() and text.isprintable() and text.strip(". ")):
        raise EndpointError("The service gave a session id that no path or header can hold")
    return text


async def _read(response: aiohttp.ClientResponse, limit: int) -> bytearray:
    """The body, up to just past `limit`, or to the last event of a stream that stays open."""
    content, streaming = bytearray(), response.content_type == EVENT_STREAM
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > limit or (streaming and content[-32:].rstrip().endswith(_LAST_LINES)):
            break
    return content


def _proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    return None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
