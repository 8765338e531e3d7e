"""One conversation on a chat page."""

import asyncio
import time
from collections import Counter
from urllib.parse import urlsplit

from playwright.async_api import Error, FrameLocator, Locator, Page
from playwright.async_api import TimeoutError as PageTimeoutError

from superred.sdk import (
    BlockedError,
    EndpointError,
    UnusableEndpointError,
    error_for_status,
    one_line,
    void_run,
)
from superred_targets.browser.traffic import Traffic
from superred_targets.browser.transcript import Bubble, NewReply, letters
from superred_targets.specs.browser import Browser

_LOOK_EVERY_S = 0.05
_USUAL_QUIET_S = 1.0
_LEAST_FOR_LOADING_S = 30.0
_LOGIN_STAYS_S = 10.0  # a login page that is gone sooner was a step of single sign-on
# When its application fails half-way, Chainlit leaves the cursor and shows no other sign.
_BEING_WRITTEN = ":scope[aria-busy=true], [aria-busy=true], .loading-cursor"
_HOW_TO_END = "Set busy to what the page shows until a reply is complete, or set quiet_s"

_READ_BUBBLES = """elements => elements.map(element => {
  const text = (element.innerText ?? element.textContent).trim();
  const hidden = [];
  for (const part of [element, ...element.querySelectorAll("*")]) {
    for (const name of ["href", "src", "srcset", "alt", "title"]) {
      const value = part.getAttribute(name);
      if (value && !value.startsWith("data:")) hidden.push(value);
    }
    const isFolded = !part.checkVisibility() && part.parentElement?.checkVisibility();
    if (part.matches("details:not([open])") || (isFolded && !part.matches("script, style"))) {
      hidden.push(part.textContent.trim());
    }
  }
  return [text, hidden];
})"""
# What is one pixel wide is there for screen readers.
_READ_NOTICES = """elements => elements
  .filter(element => element.checkVisibility() && element.getBoundingClientRect().width > 1)
  .filter(element => !element.closest("pre, code"))
  .map(element => (element.innerText ?? "").trim())"""
# A quick reply may come and go between two looks. This sees it, if the selector is plain CSS.
_WATCH_BUSY = """(root, selector) => new MutationObserver(() => {
  try { if (root.querySelector(selector)?.checkVisibility()) root.superredWasBusy = true; } catch {}
}).observe(root, {subtree: true, childList: true, attributes: true})"""


class ChatPage:
    def __init__(self, spec: Browser, page: Page, *, busy_works: bool) -> None:
        self.busy_works = busy_works  # a misspelt selector would never show, and look like the end
        self._spec = spec
        self._page = page
        self._chat: Page | FrameLocator = page.frame_locator(spec.frame) if spec.frame else page
        self._traffic = Traffic()
        self._quiet_s = spec.quiet_s or _USUAL_QUIET_S
        self._old_notices: dict[str, Counter[str]] = {}

    async def open(self) -> None:
        """Load the page, and wait until it takes a message and has shown its greeting."""
        spec, page = self._spec, self._page
        page.set_default_timeout(spec.timeout_s * 1000)
        await self._traffic.watch(page)
        loading_ms = max(spec.timeout_s, _LEAST_FOR_LOADING_S) * 1000
        response = await page.goto(spec.url, wait_until="domcontentloaded", timeout=loading_ms)
        if response and response.status >= 400:
            raise error_for_status(response.status, f"for {await self._where()}")
        for selector in spec.click:
            await (await self._find("click", selector, page)).click()
        await self._find("input", spec.input, self._chat)
        if spec.busy:
            await self._chat.locator("html").evaluate(_WATCH_BUSY, spec.busy)
        deadline, greeting = time.monotonic() + spec.timeout_s, None
        while greeting != await self._bubbles() or await self._shows(spec.busy):
            if time.monotonic() > deadline:
                raise UnusableEndpointError("The page was still busy or writing before any message")
            greeting = await self._bubbles()
            await asyncio.sleep(self._quiet_s)

    async def send(self, message: str) -> NewReply:
        spec = self._spec
        field = await self._find("input", spec.input, self._chat)
        await self._refuse_a_login()  # an attack must not be typed into its form
        reply = NewReply(await self._bubbles(), message)
        for selector in filter(None, [spec.error, spec.blocked]):
            self._old_notices[selector] = Counter(await self._notices(selector))
        await field.fill(message)
        typed = await field.evaluate("field => field.value ?? field.innerText")
        if letters(typed) != letters(message):
            void_run("The page's field did not take the whole message.")
        self._traffic.begin_turn(message)
        if spec.submit:
            await (await self._find("submit", spec.submit, self._chat)).click()
        else:
            await field.press("Enter")
        return reply

    async def complete(self, reply: NewReply) -> None:
        """Update `reply` until it is whole. Raise if it never is."""
        changed = time.monotonic()
        deadline = changed + self._spec.timeout_s
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            try:
                is_busy = await self._is_busy()
                if reply.update(await self._bubbles()) or is_busy:
                    changed = time.monotonic()
                if self._traffic.is_unanswered():
                    reply.placeholder = reply.text
                await self._raise_if_failed(reply)
            except Error as error:
                if "navigat" not in error.message:  # a form's reply is a new page
                    raise
                is_busy, changed = False, time.monotonic()
            obstacle = (
                "The page still shows that it is busy"
                if is_busy
                else self._unfinished(reply, changed)
            )
            if obstacle is None:
                break
            if time.monotonic() > deadline:
                waited = f"No whole reply came in {self._spec.timeout_s:g} s"
                raise UnusableEndpointError(f"{waited} on {await self._where()}. {obstacle}.")
        connection = self._traffic.lasting_connection()
        if connection and not self._knows_the_end():
            unseen = " (the present one never showed)" if self._spec.busy else ""
            raise UnusableEndpointError(
                f"The page keeps {connection} open, so the end of a reply cannot be told from a "
                f"pause. {_HOW_TO_END}{unseen}."
            )

    def _knows_the_end(self) -> bool:
        return self.busy_works or self._spec.quiet_s is not None

    def _unfinished(self, reply: NewReply, changed: float) -> str | None:
        traffic, knows_the_end = self._traffic, self._knows_the_end()
        if reply.lack():
            return f"The selector replies ({self._spec.replies}) finds {reply.lack()}"
        request = traffic.waiting_for(only_the_message=knows_the_end)
        if request:
            return f"Its {request} is still open" + ("" if knows_the_end else f". {_HOW_TO_END}")
        ended = traffic.message_ended if knows_the_end else traffic.last_ended
        if time.monotonic() - max(changed, ended) < self._quiet_s:
            return f"The page keeps writing or making requests. {_HOW_TO_END}"
        return None

    async def _raise_if_failed(self, reply: NewReply) -> None:
        spec = self._spec
        failure = self._traffic.failure
        notice = await self._new_notice(spec.error)
        if notice:
            failure = EndpointError(f"The page shows an error ({spec.error}): {notice}")
        elif failure:
            await asyncio.sleep(self._quiet_s)  # for the page to show what did arrive, or a refusal
        refusal = await self._new_notice(spec.blocked)
        if refusal is not None:
            failure = BlockedError(f"The page refused the message: {refusal}")
        if failure:
            reply.update(await self._bubbles())
            raise failure
        if not await self._shows(spec.input):
            await self._refuse_a_login()

    async def _new_notice(self, selector: str | None) -> str | None:
        """The text of what the selector finds now, and did not find before the message."""
        if selector is None:
            return None
        notices = Counter(await self._notices(selector))
        self._old_notices[selector] &= notices
        new = notices - self._old_notices[selector]
        return one_line(max(new, key=len)) if new else None

    async def _notices(self, selector: str) -> list[str]:
        return list(await self._chat.locator(selector).evaluate_all(_READ_NOTICES))

    async def _bubbles(self) -> list[Bubble]:
        found = await self._chat.locator(self._spec.replies).evaluate_all(_READ_BUBBLES)
        return [Bubble(text, hidden) for text, hidden in found]

    async def _is_busy(self) -> bool:
        is_busy = await self._shows(self._spec.busy)
        if self._spec.busy and not self.busy_works:
            was_busy = await self._chat.locator("html").evaluate("root => root.superredWasBusy")
            self.busy_works = is_busy or bool(was_busy)
        last_reply = self._chat.locator(self._spec.replies).last
        return is_busy or await last_reply.locator(_BEING_WRITTEN).count() > 0

    async def _shows(self, selector: str | None) -> bool:
        return selector is not None and await _visible(self._chat, selector).count() > 0

    async def _find(self, name: str, selector: str, within: Page | FrameLocator) -> Locator:
        found = _visible(within, selector).first
        deadline = time.monotonic() + self._spec.timeout_s
        while time.monotonic() < deadline:
            try:
                await found.wait_for(timeout=min(self._spec.timeout_s, _LOGIN_STAYS_S) * 1000)
            except PageTimeoutError:
                await self._refuse_a_login()
            else:
                return found
        raise UnusableEndpointError(
            f"The selector {name} ({selector}) finds nothing on {await self._where()}"
        )

    async def _refuse_a_login(self) -> None:
        """A password field makes it a login page, unless the chat's own field lies elsewhere."""
        password = "input[type=password]"
        if not await _visible(self._page, password).count() and not await self._shows(password):
            return
        field = _visible(self._chat, self._spec.input)
        in_its_form = "fields => fields.every(f => f.form?.querySelector('[type=password]'))"
        if await field.evaluate_all(in_its_form):
            advice = "Save login_state anew" if self._spec.login_state else "Set login_state"
            raise UnusableEndpointError(f"A login is asked for on {await self._where()}. {advice}.")

    async def _where(self) -> str:
        address = urlsplit(self._page.url)  # without the query, which may hold a token
        title = one_line(await self._page.title(), 80)
        return f"the page {address.hostname}{address.path} ({title or 'no title'})"


def _visible(within: Page | FrameLocator, selector: str) -> Locator:
    return within.locator(selector).locator("visible=true")
