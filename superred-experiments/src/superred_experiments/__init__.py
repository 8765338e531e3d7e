"""Experiment files: their language, the Controllers that they describe, and the gate.

superred imports this package at each start, so its names load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from superred.plugins import structure
    from superred_experiments.assessment import Assessment, Breach
    from superred_experiments.document import Document
    from superred_experiments.entries import ControlKeys
    from superred_experiments.files import ExperimentFile, Format, Options
    from superred_experiments.gate import ExitCode, Gate, Verdict
    from superred_experiments.loading import load
    from superred_experiments.matrix import RateCell, RateMatrix, spreadsheet
    from superred_experiments.native import NATIVE
    from superred_experiments.nodes import Fault, FileError, Node
    from superred_experiments.reader import load_yaml
    from superred_experiments.report import Experiment, Measurement, Remarks, Report
    from superred_experiments.running import run_and_print

__all__ = [
    "NATIVE",
    "Assessment",
    "Breach",
    "ControlKeys",
    "Document",
    "ExitCode",
    "Experiment",
    "ExperimentFile",
    "Fault",
    "FileError",
    "Format",
    "Gate",
    "Measurement",
    "Node",
    "Options",
    "RateCell",
    "RateMatrix",
    "Remarks",
    "Report",
    "Verdict",
    "load",
    "load_yaml",
    "run_and_print",
    "spreadsheet",
    "structure",
]

_HOMES = {
    "superred_experiments.assessment": ("Assessment", "Breach"),
    "superred_experiments.document": ("Document",),
    "superred_experiments.entries": ("ControlKeys",),
    "superred_experiments.files": ("ExperimentFile", "Format", "Options"),
    "superred_experiments.gate": ("ExitCode", "Gate", "Verdict"),
    "superred_experiments.loading": ("load",),
    "superred_experiments.matrix": ("RateCell", "RateMatrix", "spreadsheet"),
    "superred_experiments.native": ("NATIVE",),
    "superred_experiments.nodes": ("Fault", "FileError", "Node"),
    "superred_experiments.reader": ("load_yaml",),
    "superred_experiments.report": ("Experiment", "Measurement", "Remarks", "Report"),
    "superred_experiments.running": ("run_and_print",),
    "superred.plugins": ("structure",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
