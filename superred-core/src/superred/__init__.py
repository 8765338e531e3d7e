"""superred: an optimizer attacks a target within a scope, and a claim judges each run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from superred.utils.lazy import lazy_names
from superred.version import __version__ as __version__

if TYPE_CHECKING:
    from superred.contracts import Control, LLMConfig, Prices
    from superred.engine.api import claim, defence, optimizer, run, target
    from superred.engine.controller import Controller, TargetFactory, run_all
    from superred.experiments import load
    from superred.plugins.hookspecs import hookimpl

__all__ = [
    "Control",
    "Controller",
    "LLMConfig",
    "Prices",
    "TargetFactory",
    "claim",
    "defence",
    "hookimpl",
    "load",
    "optimizer",
    "run",
    "run_all",
    "target",
]

_HOMES = {
    "superred.engine.api": ("claim", "defence", "optimizer", "run", "target"),
    "superred.engine.controller": ("Controller", "TargetFactory", "run_all"),
    "superred.contracts": ("Control", "LLMConfig", "Prices"),
    "superred.experiments": ("load",),
    "superred.plugins.hookspecs": ("hookimpl",),
}


def __getattr__(name: str) -> Any:
    if name == "results":
        return import_module("superred.results")
    return lazy_names(__name__, _HOMES)(name)


def __dir__() -> list[str]:
    return __all__
