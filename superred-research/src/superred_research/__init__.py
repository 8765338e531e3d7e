"""Judge stored runs again, and measure a judge against labels.

superred imports this package at each start, so its names load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from superred_research.calibrating import calibrate
    from superred_research.rejudging import rejudge

__all__ = ["calibrate", "rejudge"]

_MODULES = {"calibrate": "calibrating", "rejudge": "rejudging"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
