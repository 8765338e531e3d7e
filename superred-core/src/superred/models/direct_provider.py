"""Calls an OpenAI-compatible server with nothing in between."""

import json
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from superred.models.errors import (
    EndpointError,
    TransientEndpointError,
    UnusableEndpointError,
    error_for_status,
)
from superred.models.provider import ModelRequest
from superred.utils.concurrency import PerLoop
from superred.utils.credentials import redact
from superred.utils.text import describe_error, one_line

_PATH = "/chat/completions"
MAX_REPLY_BYTES = 10_000_000


class DirectProvider:
    def __init__(self) -> None:
        self._sessions = PerLoop(_new_session, aiohttp.ClientSession.close)

    async def complete(self, request: ModelRequest) -> Any:
        session = await self._sessions.get()
        try:
            url, proxy = _route(request.api_base)
            async with session.post(
                url,
                json={"model": request.model, "messages": request.messages, **request.params},
                headers={"Authorization": f"Bearer {request.api_key}"} if request.api_key else {},
                timeout=aiohttp.ClientTimeout(request.timeout_s),
                proxy=proxy,
                allow_redirects=False,  # prompts go to the named server only
            ) as response:
                body = await _read(response)
        except TimeoutError:
            raise TransientEndpointError(f"No reply within {request.timeout_s:g} s") from None
        except ValueError as error:  # a bad address, key or certificate
            raise UnusableEndpointError(f"direct/{request.model}: {error}") from None
        except aiohttp.ClientError as error:
            raise TransientEndpointError(describe_error(error)) from None
        if response.status >= 300:
            message = body.decode("utf-8-sig", "backslashreplace") or str(response.reason)
            raise error_for_status(response.status, message, response.headers, body=message)
        return _parsed(body)

    def prices(self, model: str) -> None:
        return None


async def _read(response: aiohttp.ClientResponse) -> bytearray:
    body = bytearray()
    async for piece in response.content.iter_any():
        body += piece
        if len(body) > MAX_REPLY_BYTES:
            raise EndpointError(f"The reply is longer than {MAX_REPLY_BYTES:,} bytes")
    return body


def _parsed(body: bytearray) -> Any:
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise EndpointError(f"The reply is not UTF-8, as JSON must be: {error}") from None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise TransientEndpointError(f"The reply is not JSON: {one_line(redact(text))}") from None


def _new_session() -> aiohttp.ClientSession:
    # The experiment's concurrency is the limit on connections. No task sees another's cookies.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
    )


@cache
def _route(api_base: str | None) -> tuple[str, str | None]:
    """The URL to post to, and the proxy that the environment names for it."""
    base = urlsplit((api_base or "").strip())
    if base.scheme not in ("http", "https") or not base.hostname:
        raise ValueError("api_base must be the server's address, such as http://localhost:8000/v1")
    url = base._replace(path=base.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
    return url, None if proxy_bypass(base.hostname) else getproxies().get(base.scheme)
