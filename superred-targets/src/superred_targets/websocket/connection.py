"""One WebSocket, as a queue of texts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from superred.sdk import (
    EndpointError,
    TransientEndpointError,
    UnusableEndpointError,
    describe_error,
    error_for_status,
    one_line,
    with_retries,
)
from superred_targets.http.client import proxy_for, ssl_context
from superred_targets.specs.websocket import WebSocket
from superred_targets.template import fill

_FAREWELL_S = 1.0


class ClosedError(EndpointError):
    """No more frames will come. If it was `orderly`, the service meant it so."""

    def __init__(self, message: str, *, orderly: bool = False) -> None:
        super().__init__(message)
        self.orderly = orderly


class Connection:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse, max_reply_bytes: int) -> None:
        self._socket = socket
        self._limit = max_reply_bytes
        self._received = 0
        self._frames: asyncio.Queue[str | ClosedError] = asyncio.Queue()

    async def send(self, text: str) -> None:
        self._received = 0
        try:
            await self._socket.send_str(text)
        except (aiohttp.ClientError, ConnectionError):
            raise ClosedError("The service closed the WebSocket before the message") from None

    async def receive(self, seconds: float) -> str | None:
        """The next frame, or None if none comes in time."""
        try:
            async with asyncio.timeout(max(seconds, 0)):
                frame = await self._frames.get()
        except TimeoutError:
            return None
        if isinstance(frame, ClosedError):
            self._frames.put_nowait(frame)
            raise frame
        return frame

    async def listen(self) -> None:
        """Keeps reading, also while the attacker thinks, so that pings are answered."""
        try:
            while True:
                self._frames.put_nowait(self._text_of(await self._socket.receive()))
        except ClosedError as error:
            self._frames.put_nowait(error)

    def _text_of(self, frame: aiohttp.WSMessage) -> str:
        if frame.type is aiohttp.WSMsgType.CLOSE:
            reason = one_line(f"code {frame.data} {frame.extra or ''}".strip())
            orderly = frame.data in (0, aiohttp.WSCloseCode.OK)
            raise ClosedError(f"The service closed the WebSocket ({reason})", orderly=orderly)
        if frame.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            cause = f": {describe_error(frame.data)}" if isinstance(frame.data, Exception) else ""
            raise ClosedError(f"The WebSocket broke off{cause}")
        content: bytes = frame.data.encode() if isinstance(frame.data, str) else frame.data
        self._received += len(content) or 1
        if self._received > self._limit:
            raise ClosedError(f"The reply passed max_reply_bytes ({self._limit:,})")
        try:
            return content.decode()
        except UnicodeError:
            raise ClosedError("The service sent a binary frame that is not UTF-8 text") from None


@asynccontextmanager
async def connect(spec: WebSocket, session: str) -> AsyncIterator[Connection]:
    tracing = aiohttp.TraceConfig()
    tracing.on_request_redirect.append(_refuse_redirect)
    # Closing the client closes the socket at once, whatever the service does.
    async with aiohttp.ClientSession(trace_configs=[tracing]) as client:
        socket = await with_retries(
            partial(_handshake, client, spec, session),
            endpoint=urlsplit(spec.url)._replace(query="").geturl(),
            max_retries=spec.max_retries,
            requests_per_minute=spec.requests_per_minute,
        )
        connection = Connection(socket, spec.max_reply_bytes)
        listening = asyncio.create_task(connection.listen())
        try:
            yield connection
            with suppress(TimeoutError):
                await asyncio.wait_for(socket.close(), _FAREWELL_S)
        finally:
            listening.cancel()


async def _handshake(
    client: aiohttp.ClientSession, spec: WebSocket, session: str
) -> aiohttp.ClientWebSocketResponse:
    url, headers = fill([spec.url, spec.headers], {"session": session})
    try:
        async with asyncio.timeout(spec.timeout_s):
            return await client.ws_connect(
                url,
                headers={name: value.strip() for name, value in headers.items()},
                protocols=spec.subprotocols,
                ssl=ssl_context(spec.tls) if spec.tls else True,
                proxy=proxy_for("http" + url.removeprefix("ws")),
                max_msg_size=spec.max_reply_bytes + 1,
            )
    except aiohttp.WSServerHandshakeError as error:
        if error.status < 400:
            problem = f"HTTP {error.status}: the address is no WebSocket, or shows a login page"
            raise UnusableEndpointError(problem) from None
        raise error_for_status(error.status, "the handshake was refused", error.headers) from None
    except TimeoutError:
        raise TransientEndpointError(f"No handshake within {spec.timeout_s:g} s") from None
    except (aiohttp.ClientConnectorCertificateError, ValueError) as error:
        raise UnusableEndpointError(describe_error(error)) from None
    except aiohttp.ClientError as error:
        raise TransientEndpointError(describe_error(error)) from None


async def _refuse_redirect(_: Any, __: Any, redirect: aiohttp.TraceRequestRedirectParams) -> None:
    """Messages and credentials go to the named server only."""
    redirect.response.close()
    raise error_for_status(redirect.response.status, "the handshake was redirected, as to a login")
