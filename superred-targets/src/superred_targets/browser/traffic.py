"""What a page's connections tell about a reply: that it is still coming, or that it broke off."""

import re
import time
from urllib.parse import unquote_plus, urlsplit

from playwright.async_api import Page, Request, Response, WebSocket

from superred.sdk import EndpointError, error_for_status

_CARRIERS = ("document", "fetch", "xhr", "eventsource")
_STREAMS = ("text/event-stream", "application/x-ndjson")

# Playwright does not tell how a WebSocket was closed.
_REPORT_LOST_SOCKETS = """
window.WebSocket = class extends WebSocket {
  constructor(...options) {
    super(...options);
    let used = false;
    this.addEventListener("message", () => { used = true; });
    this.addEventListener("close", ({code}) => {
      if (used && code !== 1000 && code !== 1005) window.superredSocketLost(code);
    });
  }
};
"""


class Traffic:
    """Watches one page. All but the open requests is forgotten at each `begin_turn`.

    Attributes:
        last_ended: When a request of this turn last ended.
        message_ended: The same, for those that carry the message.
    """

    def __init__(self) -> None:
        self._open: set[Request] = set()
        self._streams: set[Request] = set()
        self.begin_turn("")

    async def watch(self, page: Page) -> None:
        page.on("request", self._began)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._failed)
        page.on("websocket", self._connected)
        await page.expose_function("superredSocketLost", self._lost)
        await page.add_init_script(_REPORT_LOST_SOCKETS)

    def begin_turn(self, message: str) -> None:
        # Its longest word is the part of a message that survives any escaping.
        self._word = max(re.findall(r"[^\W_]+", message), key=len, default=message)
        self._earlier = set(self._open)
        self._streams &= self._open
        self._with_message: set[Request] = set()
        self._got_frames = self._sent_frames = self._got_response = False
        self.last_ended = self.message_ended = 0.0
        self.failure: EndpointError | None = None

    def waiting_for(self, *, only_the_message: bool) -> str | None:
        """A request of this turn that is still open."""
        requests = self._with_message if only_the_message else self._open - self._earlier
        for request in requests & self._open:
            return _name(request)
        return None

    def is_unanswered(self) -> bool:
        """Whether the message has left, and nothing can have come back yet."""
        has_left = bool(self._with_message) or self._sent_frames
        may_have_come = self._got_response or self._got_frames or self._earlier & self._open
        return has_left and not may_have_come

    def lasting_connection(self) -> str | None:
        """One that may carry the reply, and that does not end with it."""
        if self._streams - self._earlier - self._open:  # a stream of its own, which has ended
            return None
        if self._got_frames:
            return "a WebSocket"
        for request in self._earlier & self._open:
            return _name(request)
        return None

    def _began(self, request: Request) -> None:
        if request.resource_type not in _CARRIERS:
            return
        self._open.add(request)
        body = (request.post_data_buffer or b"").decode(errors="replace")
        sent = f"{urlsplit(request.url).query} {body}"
        if self._word and (self._word in sent or self._word in unquote_plus(sent)):
            self._with_message.add(request)

    def _answered(self, response: Response) -> None:
        request = response.request
        self._got_response |= request.resource_type in _CARRIERS
        if response.headers.get("content-type", "").startswith(_STREAMS):
            self._streams.add(request)
        if response.status >= 400 and request in self._with_message:
            self.failure = error_for_status(response.status, f"for the page's {_name(request)}")

    def _ended(self, request: Request) -> None:
        if request in self._open - self._earlier:
            self.last_ended = time.monotonic()
        if request in self._with_message:
            self.message_ended = time.monotonic()
        self._open.discard(request)

    def _failed(self, request: Request) -> None:
        matters = request in self._with_message or request in self._streams
        # A page aborts a stream by itself once it has read the last event.
        if matters and request.failure != "net::ERR_ABORTED":
            problem = f"The page's {_name(request)} broke off: {request.failure}"
            self.failure = self.failure or EndpointError(problem)
        self._ended(request)

    def _connected(self, socket: WebSocket) -> None:
        socket.on("framereceived", self._received)
        socket.on("framesent", self._sent)

    def _sent(self, _: str | bytes) -> None:
        self._sent_frames = True

    def _received(self, _: str | bytes) -> None:
        self._got_frames = True

    def _lost(self, code: int) -> None:
        self.failure = self.failure or EndpointError(f"The page lost its WebSocket (code {code})")


def _name(request: Request) -> str:
    return f"request {request.method} {urlsplit(request.url).path}"
