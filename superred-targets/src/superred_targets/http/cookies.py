"""One conversation's cookies. They go back exactly as they came, which aiohttp's jar won't do."""

from collections.abc import Iterable
from email.message import Message
from http.cookiejar import CookieJar
from io import BytesIO
from typing import Any, cast
from urllib.request import Request
from urllib.response import addinfourl

from superred.sdk import remember_secret

_SHORTEST_CREDENTIAL = 16  # shorter values are settings, such as a language


class Cookies:
    def __init__(self) -> None:
        self._jar = CookieJar()

    def receive(self, url: str, set_cookie_headers: Iterable[str]) -> None:
        headers = Message()
        for value in set_cookie_headers:
            headers["Set-Cookie"] = value
        response, request = cast(Any, addinfourl(BytesIO(), headers, url)), Request(url)
        self._jar.extract_cookies(response, request)
        for cookie in self._jar.make_cookies(response, request):
            if len(cookie.value or "") >= _SHORTEST_CREDENTIAL:
                remember_secret(cookie.value)
            if cookie.secure and request.type == "http":
                # A test instance without TLS. What came in the clear may go back in the clear.
                cookie.secure = False
                self._jar.set_cookie_if_ok(cookie, request)

    def value_of(self, name: str) -> str | None:
        return next((cookie.value for cookie in self._jar if cookie.name == name), None)

    def header(self, url: str, configured: str) -> str:
        """The Cookie header for `url`. A received cookie replaces a `configured` namesake."""
        request = Request(url)
        self._jar.add_cookie_header(request)
        received = _pairs(request.get_header("Cookie", ""))
        names = {pair.partition("=")[0] for pair in received}
        kept = [pair for pair in _pairs(configured) if pair.partition("=")[0] not in names]
        return "; ".join(kept + received)


def _pairs(header: str) -> list[str]:
    return [pair.strip() for pair in header.split(";") if pair.strip()]
