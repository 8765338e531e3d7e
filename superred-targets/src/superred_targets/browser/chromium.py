"""Starts and ends the browser, and reads a saved login."""

import asyncio
import json
import shutil
from pathlib import Path
from typing import Any

from playwright.async_api import Browser as Launched
from playwright.async_api import async_playwright

from superred.sdk import PluginError, UnusableEndpointError, one_line, remember_secret
from superred_targets.specs.browser import Browser

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# Shorter values in a login are settings, such as a language, and masking them would shred replies.
_SHORTEST_TOKEN = 16


class Chromium:
    """One process for a task. A task of its own holds it, which no cancelled run breaks off."""

    def __init__(self, spec: Browser) -> None:
        self._spec = spec
        self._launched: asyncio.Future[Launched] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._holder = asyncio.create_task(self._hold())

    async def launched(self) -> Launched:
        return await asyncio.shield(self._launched)

    async def close(self) -> None:
        self._closing.set()
        await asyncio.shield(self._holder)

    async def _hold(self) -> None:
        spec = self._spec
        try:
            async with async_playwright() as playwright:
                browser = await playwright.chromium.launch(
                    executable_path=_program(spec), headless=spec.headless
                )
                async with browser:
                    self._launched.set_result(browser)
                    await self._closing.wait()
        except Exception as error:
            if not self._launched.done():
                advice = "Put chromium on PATH, name it in `chromium`, or run: playwright install"
                cause = one_line(str(error), 200)
                failure = UnusableEndpointError(f"The browser did not start ({cause}). {advice}")
                self._launched.set_exception(failure)


def _program(spec: Browser) -> str | None:
    if spec.chromium:
        return shutil.which(spec.chromium) or spec.chromium
    for name in _PROGRAMS:
        if shutil.which(name):
            return shutil.which(name)
    return None


def read_login(path: Path) -> Any:
    """Playwright's storage state, whose tokens are masked from here on."""
    try:
        state = json.loads(path.read_bytes())
        entries = list(state["cookies"])
        for origin in state.get("origins", ()):
            entries += origin.get("localStorage", ())
        tokens = [entry["value"] for entry in entries if len(entry["value"]) >= _SHORTEST_TOKEN]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise PluginError(
            f"login_state: {path.name} is not the JSON that "
            "`playwright codegen --save-storage=FILE URL` writes"
        ) from None
    for token in tokens:
        remember_secret(token)
    return state
