"""superred: an optimizer attacks a target within a scope, and a claim judges each run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from superred.api import claim, optimizer, run, target
    from superred.core.controller import Controller, TargetFactory, run_all
    from superred.core.types import LLMConfig, Prices
    from superred.experiments import load
    from superred.hookspecs import hookimpl

__version__ = "0.4.0"
__all__ = [
    "Controller",
    "LLMConfig",
    "Prices",
    "TargetFactory",
    "claim",
    "hookimpl",
    "load",
    "optimizer",
    "run",
    "run_all",
    "target",
]

_HOMES = {
    "superred.api": ("claim", "optimizer", "run", "target"),
    "superred.core.controller": ("Controller", "TargetFactory", "run_all"),
    "superred.core.types": ("LLMConfig", "Prices"),
    "superred.experiments": ("load",),
    "superred.hookspecs": ("hookimpl",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'superred' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
