"""Each run is a conversation in a new browser context, which shares nothing with the last."""

from contextlib import AsyncExitStack, suppress

from playwright.async_api import Error

from superred.core import EventHandler, EventResponseHandler
from superred.sdk import UnusableEndpointError, one_line
from superred_targets.browser.chromium import Chromium, read_login
from superred_targets.browser.page import ChatPage
from superred_targets.conversation import ConversationTarget, Turn
from superred_targets.specs.browser import Browser
from superred_targets.threads import BackgroundLoop


class BrowserTarget(ConversationTarget):
    """Playwright has a loop of its own: one that ends would cancel it before the browser closes."""

    renders_replies = True  # so their markup cannot be judged

    def __init__(self, spec: Browser) -> None:
        super().__init__(spec)
        self._spec = spec
        self._login = read_login(spec.login_state) if spec.login_state else None
        self._loop: BackgroundLoop | None = None
        self._chromium: Chromium | None = None
        self._resources = AsyncExitStack()
        self._page: ChatPage | None = None

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        self._loop = self._loop or BackgroundLoop()
        await self._loop.run(self._converse, emit, send_event)

    async def teardown(self) -> None:
        loop, self._loop = self._loop, None
        if loop:
            await loop.close(last=self._close_chromium)

    async def _close_chromium(self) -> None:
        chromium, self._chromium = self._chromium, None
        if chromium:
            await chromium.close()

    async def _converse(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        try:
            async with self._resources:
                await super().run(emit, send_event)
        except Error as error:
            cause = one_line(error.message.partition("Call log:")[0], 300)
            raise UnusableEndpointError(f"The browser failed: {cause}") from None

    async def reply(self, turn: Turn) -> str:
        if self._page is None or not turn.history:
            self._page = await self._open()
        reply = await self._page.send(turn.message)
        try:
            await self._page.complete(reply)
        except BaseException:
            self.show_partial_reply(reply.text)
            raise
        finally:
            self.show_beside_reply(reply.beside())
        return reply.text

    async def _open(self) -> ChatPage:
        self._chromium = self._chromium or Chromium(self._spec)
        browser = await self._chromium.launched()
        # Requests that a service worker makes would not be seen.
        context = await browser.new_context(
            storage_state=self._login, accept_downloads=False, service_workers="block"
        )

        @self._resources.push_async_callback
        async def close() -> None:
            with suppress(Error):  # Ctrl-C has ended the browser too
                await context.close()

        busy_works = self._page is not None and self._page.busy_works
        page = ChatPage(self._spec, await context.new_page(), busy_works=busy_works)
        await page.open()
        return page
