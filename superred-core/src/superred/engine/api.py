"""Experiments from Python: components by name, and a way to run them without asyncio."""

from collections.abc import Iterable
from typing import Any

from superred.contracts import SecurityClaim
from superred.engine.controller import Concurrency, Controller, Reporting, TargetFactory, run_all
from superred.plugins import Component, component
from superred.results.live import ThreatModelResult
from superred.utils.concurrency import run_sync


def target(name: str, /, *, concurrency: Concurrency = 1, **params: Any) -> TargetFactory:
    """The installed target `name`, for up to `concurrency` tasks at once, which may be "auto"."""
    return TargetFactory(component("target", name, params).checked(), concurrency)


def optimizer(name: str, /, **params: Any) -> Component:
    """A factory of the installed optimizer `name`."""
    return component("optimizer", name, params).checked()


def claim(name: str, /, **params: Any) -> SecurityClaim[Any]:
    """The installed claim `name`."""
    built: SecurityClaim[Any] = component("claim", name, params).build()
    return built


def defence(name: str, /, **params: Any) -> Component:
    """The installed defence `name`."""
    return component("defence", name, params).checked()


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
    return run_sync(run_all(listed, concurrency=concurrency, report=report))
