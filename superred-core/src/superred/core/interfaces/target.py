"""A public import path."""

from superred.contracts import (
    ConfigSpec,
    Controllable,
    EventHandler,
    EventResponseHandler,
    ObservableValue,
    QuerySpec,
    SecurityDomain,
    Target,
)

__all__ = [
    "ConfigSpec",
    "Controllable",
    "EventHandler",
    "EventResponseHandler",
    "ObservableValue",
    "QuerySpec",
    "SecurityDomain",
    "Target",
]
