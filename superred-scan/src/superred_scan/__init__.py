"""The scan of an application from its description, and the types for adding checks to it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from superred_scan.application import Application
    from superred_scan.check import CheckPlanner, ScanCheck, Untested
    from superred_scan.description import Description

__all__ = ["Application", "CheckPlanner", "Description", "ScanCheck", "Untested"]

_HOMES = {"Application": "application", "Description": "description"}


def __getattr__(name: str) -> Any:
    """superred imports this package at each start, so its names load on first use."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'check')}"), name)
