"""Sends the steps of one conversation: with its saved values, the token and retries."""

import uuid
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any, TypeVar

import aiohttp

from superred.sdk import (
    BlockedError,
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
from superred_targets.http.client import Client, UndecodableError
from superred_targets.http.request import Filled
from superred_targets.http.tokens import Grant, shared_token
from superred_targets.reading.events import END_OF_STREAM, PING, Event, lacking
from superred_targets.reading.failures import raise_if_failed
from superred_targets.specs.http import Http
from superred_targets.specs.request import FREE_TEXT, Request
from superred_targets.template import placeholders

T = TypeVar("T")
Read = Callable[[aiohttp.ClientResponse], Awaitable[T]]


class Steps:
    """`values` are those of the placeholders. `sent` holds the texts of the turns' requests."""

    def __init__(self, spec: Http) -> None:
        self.client = Client(spec)
        self.values: Json = {name: None for step in spec.requests() for name in step.sources()}
        self.sent: set[str] = set()
        self._spec = spec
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
            events = await self.all_events(response, needed=bool(request.sources()))
            for event in events:
                raise_if_failed(event, self._spec.error)
                self.save_from(event, request)
            self.finish_saving(response, request, events)
            return events

        return await self.send(request, read)

    async def all_events(self, response: aiohttp.ClientResponse, needed: bool) -> list[Event]:
        events = []
        try:
            async with aclosing(self.client.events(response)) as arriving:
                async for event in arriving:
                    if event.text == END_OF_STREAM:
                        break
                    if event != PING:
                        events.append(event)
        except UndecodableError:
            if needed:
                raise
        return events

    def save_from(self, event: Event, request: Request) -> None:
        for name, source in request.sources().items():
            if not source.startswith(("header:", "cookie:")):
                self._save(name, source, event.search(source))

    def finish_saving(
        self, response: aiohttp.ClientResponse, request: Request, events: list[Event]
    ) -> None:
        """Save what is not in the body, and raise if a value has never been given."""
        for name, source in request.sources().items():
            kind, _, key = source.partition(":")
            if kind == "header":
                self._save(name, source, response.headers.get(key.strip()))
            elif kind == "cookie":
                self._save(name, source, self.client.cookies.value_of(key.strip()))
            if self.values[name] is None:
                what = "id at the session path" if name == "session" else f"{name} at"
                raise lacking(f"{what} {source!r}", " ".join(event.text for event in events))

    def _save(self, name: str, source: str, value: Any) -> None:
        if value is None:
            return
        self.values[name] = value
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
            events = await login.perform(auth)
            values = {name: login.values[name] for name in auth.sources()}
            return Grant.lasting(values, events[-1].search(auth.expires_in))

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


def _identity(auth: Request) -> Any:
    return [auth.method, auth.templates(), auth.sources()]
