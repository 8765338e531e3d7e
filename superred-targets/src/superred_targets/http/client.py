"""Sends one request, and reads its response as events."""

import codecs
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from superred.sdk import (
    EndpointError,
    PerLoop,
    TransientEndpointError,
    UnusableEndpointError,
    describe_error,
)
from superred_targets.http.cookies import Cookies
from superred_targets.http.request import Filled
from superred_targets.reading.events import VERCEL_LINES, Event, EventSplitter
from superred_targets.specs.http import Http, Tls

_CERT_ADVICE = ". If it demands a client certificate, give one in tls: {cert: FILE}"


class _Pool:
    def __init__(self) -> None:
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # the experiment's concurrency is the limit
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self._contexts: dict[Tls, ssl.SSLContext] = {}

    def context_for(self, tls: Tls) -> ssl.SSLContext:
        if tls not in self._contexts:
            self._contexts[tls] = ssl_context(tls)
        return self._contexts[tls]


_pools = PerLoop(_Pool, lambda pool: pool.session.close())


class Client:
    """The requests of one conversation, which share their cookies."""

    def __init__(self, spec: Http) -> None:
        self.cookies = Cookies()
        self._spec = spec

    @asynccontextmanager
    async def send(self, filled: Filled) -> AsyncIterator[aiohttp.ClientResponse]:
        spec, pool = self._spec, await _pools.get()
        url, headers = filled.url(), filled.headers()
        name = next((name for name in headers if name.lower() == "cookie"), "Cookie")
        cookies = self.cookies.header(url, headers.pop(name, ""))
        if cookies:
            headers[name] = cookies
        lacks_a_cert = url.startswith("https") and not (spec.tls and spec.tls.cert)
        with self._explained(_CERT_ADVICE if lacks_a_cert else ""):
            response = await pool.session.request(
                filled.request.method,
                url,
                headers=headers,
                **filled.content(),
                ssl=pool.context_for(spec.tls) if spec.tls else True,
                proxy=proxy_for(url),
                timeout=aiohttp.ClientTimeout(spec.timeout_s),
                allow_redirects=False,  # messages and credentials go to the named server only
            )
        async with response:
            self.cookies.receive(url, response.headers.getall("Set-Cookie", ()))
            yield response

    async def events(self, response: aiohttp.ClientResponse) -> AsyncGenerator[Event, None]:
        """The body's events as they come. If it breaks off, what came of the last one too."""
        splitter = EventSplitter(content_type_of(response))
        failure = None
        try:
            async for text in self._decoded(response):
                for event in splitter.feed(text):
                    yield event
        except EndpointError as error:
            failure = error
        for event in splitter.close():
            yield event
        if failure:
            raise failure

    async def excerpt(self, response: aiohttp.ClientResponse) -> str:
        """The body of an error. It is only quoted, so no fault in it may hide the status."""
        content = bytearray()
        try:
            async for chunk in self._chunks(response):
                content += chunk
        except EndpointError:
            pass
        return content.decode("utf-8", "backslashreplace")

    async def _decoded(self, response: aiohttp.ClientResponse) -> AsyncIterator[str]:
        charset = response.charset or "utf-8"
        try:
            "text".encode(charset)  # which also refuses codecs that are not for text
        except (LookupError, ValueError):
            raise UndecodableError(f"The response names the unknown encoding {charset}") from None
        is_utf8 = codecs.lookup(charset).name == "utf-8"
        decoder = codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else charset)()
        try:
            async for chunk in self._chunks(response):
                yield decoder.decode(chunk)
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise UndecodableError(
                f"The response is not valid {charset} ({error}). "
                "Its Content-Type must name its charset"
            ) from None

    async def _chunks(self, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        limit = left = self._spec.max_reply_bytes
        with self._explained():
            async for chunk in response.content.iter_any():
                yield chunk[:left]
                left -= len(chunk)
                if left < 0:
                    raise EndpointError(f"The reply passed max_reply_bytes ({limit:,})")

    @contextmanager
    def _explained(self, if_hung_up: str = "") -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise TransientEndpointError(f"No reply within {self._spec.timeout_s:g} s") from None
        except aiohttp.ClientConnectorCertificateError as error:
            advice = "If a private authority signed it, name that in tls: {ca: FILE}"
            raise UnusableEndpointError(f"{describe_error(error)}. {advice}") from None
        except ValueError as error:  # a bad address
            raise UnusableEndpointError(describe_error(error)) from None
        except aiohttp.ClientError as error:
            unreachable = type(error) is aiohttp.ClientConnectorError
            advice = "" if unreachable else if_hung_up
            raise TransientEndpointError(describe_error(error) + advice) from None


class UndecodableError(UnusableEndpointError):
    """The body is not in the encoding that it names, or that it has by default."""


def content_type_of(response: aiohttp.ClientResponse) -> str:
    return VERCEL_LINES if VERCEL_LINES in response.headers else response.content_type


def ssl_context(tls: Tls) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca)
        if tls.cert:
            # Without a password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(tls.cert, tls.key, password="")
    except OSError as error:
        needed = "PEM files, and a key that fits the cert and has no password"
        raise UnusableEndpointError(f"tls needs {needed}: {describe_error(error)}") from None
    return context


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    return None if proxy is None or proxy_bypass(parts.netloc) else proxy
