"""Experiments from Python: components by name, and a way to run them without asyncio."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Iterable
from typing import Any

from superred.core.controller import Controller, Reporting, TargetFactory, run_all
from superred.core.interfaces import SecurityClaim
from superred.core.results import ThreatModelResult
from superred.core.signals import on_sigterm
from superred.plugins import Component, component


def target(name: str, /, *, concurrency: int = 1, **params: Any) -> TargetFactory:
    """The installed target `name`, for up to `concurrency` tasks at once."""
    return TargetFactory(component("target", name, params).checked(), concurrency)


def optimizer(name: str, /, **params: Any) -> Component:
    """A factory of the installed optimizer `name`."""
    return component("optimizer", name, params).checked()


def claim(name: str, /, **params: Any) -> SecurityClaim[Any]:
    """The installed claim `name`."""
    built: SecurityClaim[Any] = component("claim", name, params).build()
    return built


def run(
    controllers: Controller | Iterable[Controller],
    *,
    concurrency: int | None = None,
    report: Reporting = "auto",
) -> list[ThreatModelResult]:
    """Run the experiments and give their results in order. This also works inside Jupyter.

    Ctrl-C and SIGTERM raise KeyboardInterrupt, once finished work is saved.
    """
    listed = [controllers] if isinstance(controllers, Controller) else list(controllers)
    started: concurrent.futures.Future[asyncio.Task[Any]] = concurrent.futures.Future()

    async def main() -> list[ThreatModelResult]:
        started.set_result(asyncio.current_task())  # type: ignore[arg-type]
        with on_sigterm(interrupt):
            return await run_all(listed, concurrency=concurrency, report=report)

    def interrupt() -> None:
        task = started.result()
        task.get_loop().call_soon_threadsafe(task.cancel)

    if asyncio._get_running_loop() is None:
        try:
            return asyncio.run(main())
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None

    # A notebook's own loop is running in this thread.
    finished = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(asyncio.run, main())
        outcome.add_done_callback(lambda _: finished.set())
        try:
            finished.wait()
        except KeyboardInterrupt:
            interrupt()
            raise
    return outcome.result()
