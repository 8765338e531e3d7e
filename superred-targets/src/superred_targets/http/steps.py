"""Sends the steps of one conversation: with its saved values, the token and retries."""

import asyncio
import copy
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Any, TypeVar

import aiohttp
import attrs

from superred.sdk import (
    BlockedError,
    EndpointError,
    Json,
    UnusableEndpointError,
    as_text,
    digest,
    error_for_status,
    is_credential,
    jsonable,
    remember_secret,
    with_retries,
)
from superred_targets.http.client import Client, UndecodableError, content_type_of
from superred_targets.http.request import Filled
from superred_targets.http.tokens import Grant, shared_token
from superred_targets.reading.events import COMMENT, END_OF_STREAM, Event, lacking
from superred_targets.reading.reader import Reader
from superred_targets.specs.http import Http
from superred_targets.specs.reply import ReplyFormat
from superred_targets.specs.request import FREE_TEXT, Request
from superred_targets.template import placeholders

T = TypeVar("T")
Read = Callable[[aiohttp.ClientResponse], Awaitable[T]]

_AFTER_THE_END_S = 0.25  # how long we listen to a stream that stays open after its last event


@attrs.define
class Received:
    """One response. It may have `broken` off, or left `unsaved` a value that it should give."""

    reader: Reader
    events: list[Event] = attrs.Factory(list)
    broken: EndpointError | None = None
    unsaved: EndpointError | None = None

    def add(self, event: Event) -> None:
        if event.name != COMMENT and event.text != END_OF_STREAM:
            self.events.append(Event(event.text, event.name))  # the reader takes the other apart
        self.reader.feed(event)

    @property
    def excerpt(self) -> str:
        return " ".join(event.text for event in self.events[:50])


class Steps:
    """`values` are those of the placeholders. `sent` holds the texts of the turns' requests."""

    def __init__(self, spec: Http) -> None:
        self.client = Client(spec)
        self.values: Json = {name: None for step in spec.requests() for name in step.sources()}
        self.sent: set[str] = set()
        self.unfinished: Received | None = None  # a reply that is still arriving
        self._spec = spec
        self._unsaved: set[str] = set()
        self._in_headers = placeholders([step.headers for step in spec.requests()])

    async def send(self, request: Request, read: Read[T]) -> T:
        """Send until `read` gets through a successful response, or the retries are used up."""
        spec, unique = self._spec, str(uuid.uuid4())

        async def attempt(refused: Grant | None = None) -> T:
            grant = await self._grant(request, refused)
            shared_headers = {} if request is spec.auth else spec.headers
            filled = Filled(request, {**self.values, "uuid": unique}, shared_headers)
            if request is spec or request is spec.poll:
                self.sent |= filled.texts()
            async with self.client.send(filled) as response:
                if response.status != 401 or grant is None or refused:
                    await self._check_status(request, response)
                    return await read(response)
            return await attempt(refused=grant)

        try:
            return await with_retries(
                attempt,
                endpoint=request.url,
                max_retries=spec.max_retries,
                requests_per_minute=spec.requests_per_minute,
            )
        except BlockedError as error:
            if request is spec.poll or not request.own_placeholders().isdisjoint(FREE_TEXT):
                raise
            # No guardrail has seen an attack, so this is no run that held.
            raise UnusableEndpointError(f"{request.url} was refused: {error}") from None

    async def perform(self, request: Request) -> list[Event]:
        """Send a request whose response is no reply, and save what it names."""

        async def read(response: aiohttp.ClientResponse) -> list[Event]:
            received = await self.receive(response, request)
            broken = received.broken
            if isinstance(broken, UndecodableError) and not received.unsaved:
                broken = None  # nothing in the body was needed
            failure = received.reader.reported_failure or broken or received.unsaved
            if failure:
                raise failure
            return received.events

        return await self.send(request, read)

    async def receive(self, response: aiohttp.ClientResponse, request: Request) -> Received:
        """Read a successful response as far as it goes, and save what `request` names."""
        spec = self._spec
        may_hold_the_reply = request is spec or request is spec.poll
        form = spec if may_hold_the_reply else ReplyFormat(error=spec.error)
        received = Received(Reader(form, content_type_of(response)))
        self._unsaved = set(request.save)  # an earlier turn's job must not pass for this one's
        self.unfinished = received if may_hold_the_reply else None
        try:
            async with aclosing(self.client.events(response)) as events:
                async for event in events:
                    self._save_from(event, request)
                    received.add(event)
                    if received.reader.done:
                        break
                if may_hold_the_reply and not received.reader.reported_failure:
                    await _read_past_the_end(events, received.reader)
        except EndpointError as error:
            received.broken = error
        self.unfinished = None
        self._save_from_headers(response, request)
        for name, source in request.sources().items():
            if self.values[name] is None or name in self._unsaved:
                what = "id at the session path" if name == "session" else f"{name} at"
                received.unsaved = lacking(f"{what} {source!r}", received.excerpt)
        return received

    def _save_from(self, event: Event, request: Request) -> None:
        for name, source in request.sources().items():
            if not source.startswith(("header:", "cookie:")):
                self._save(name, source, copy.deepcopy(event.search(source)))

    def _save_from_headers(self, response: aiohttp.ClientResponse, request: Request) -> None:
        for name, source in request.sources().items():
            kind, _, key = source.partition(":")
            if kind == "header":
                self._save(name, source, response.headers.get(key.strip()))
            elif kind == "cookie":
                self._save(name, source, self.client.cookies.value_of(key.strip()))

    def _save(self, name: str, source: str, value: Any) -> None:
        if value is None:
            return
        self.values[name] = value
        self._unsaved.discard(name)
        is_named_so = is_credential(name, value) or is_credential(source, value)
        if is_named_so or name == "session" or name in self._in_headers:
            remember_secret(value)
            self.sent.add(as_text(value))

    async def _grant(self, request: Request, refused: Grant | None) -> Grant | None:
        auth = self._spec.auth
        if auth is None or request is auth:
            return None

        async def fetch() -> Grant:
            login = Steps(self._spec)  # so that no run's cookies or values decide the token
            try:
                events = await login.perform(auth)
            except EndpointError as error:  # which stops the experiment before an account is locked
                raise UnusableEndpointError(f"auth failed: {error}") from None
            values = {name: login.values[name] for name in auth.sources()}
            return Grant.lasting(values, events[-1].search(auth.expires_in) if events else None)

        token = await shared_token(digest(jsonable([_identity(auth), str(self._spec.tls)])))
        grant = await token.get(fetch, refused)
        self.values |= grant.values
        return grant

    async def _check_status(self, request: Request, response: aiohttp.ClientResponse) -> None:
        status, spec = response.status, self._spec
        if status in spec.blocked_statuses:
            raise BlockedError(f"HTTP {status}")
        if status in (302, 303) and request is not spec and (request.form or request.files):
            return  # which is how a form is accepted
        if 300 <= status < 400:
            place = response.headers.get("Location")
            raise UnusableEndpointError(f"HTTP {status}: the redirect to {place} is not followed")
        if status >= 400:
            text = await self.client.excerpt(response) or response.reason
            message = f"{response.method} {response.url.path}: {text}"
            raise error_for_status(status, message, response.headers, body=text or "")


async def _read_past_the_end(events: AsyncIterator[Event], reader: Reader) -> None:
    """The reply is whole, so nothing that happens to the connection now is a failure."""
    with suppress(TimeoutError, EndpointError):
        async with asyncio.timeout(_AFTER_THE_END_S):
            async for event in events:
                reader.feed(event)


def _identity(auth: Request) -> Any:
    return [auth.method, auth.templates(), auth.sources()]
