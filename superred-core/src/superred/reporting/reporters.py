"""Chooses an experiment's reporters, and keeps their faults away from the results."""

import logging
import os
import sys
from collections.abc import Iterable

from superred.plugins import component, registry
from superred.reporting.events import ProgressReporter
from superred.reporting.plain import PlainReporter
from superred.utils.text import describe_error

log = logging.getLogger("superred.reporting")


def default_reporter(**params: object) -> ProgressReporter:
    """The `dashboard` plugin with `params` on a terminal, else plain lines."""
    plain = any(map(os.environ.get, ("CI", "NO_COLOR", "SUPERRED_NO_DASHBOARD")))
    if not plain and _can_draw() and registry().offers("reporter", "dashboard"):
        dashboard: ProgressReporter = component("reporter", "dashboard", params).build()
        return dashboard
    return PlainReporter()


def _can_draw() -> bool:
    out = sys.stdout
    terminal = out is not None and out.isatty() and os.environ.get("TERM") != "dumb"
    return terminal and out.encoding.lower().startswith("utf")


class Reporters:
    def __init__(self, reporters: Iterable[ProgressReporter]) -> None:
        self.members = list(reporters)
        self._faulty: set[int] = set()

    def tell(self, method: str, event: object) -> None:
        for reporter in self.members:
            try:
                if handle := getattr(reporter, method, None):
                    handle(event)
            except Exception as error:
                if id(reporter) not in self._faulty:
                    self._faulty.add(id(reporter))
                    log.warning(
                        "The reporter %s failed in %s: %s. The results are not affected.",
                        type(reporter).__name__,
                        method,
                        describe_error(error),
                        extra={"unreported": True},
                    )
