"""A public import path for `superred_experiments`: experiment files, sweeps and the gate."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__") and name != "__all__":
        raise AttributeError(name)
    try:
        package = import_module("superred_experiments")
    except ModuleNotFoundError as error:
        if error.name != "superred_experiments":
            raise
        raise ImportError("Experiment files need the package superred-experiments") from None
    return getattr(package, name)


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
