"""Experiment files: their language, the Controllers that they describe, and the gate."""

from superred.experiments.document import Document
from superred.experiments.files import ExperimentFile, Format, Options
from superred.experiments.gate import ExitCode, Gate, Verdict
from superred.experiments.loading import load
from superred.experiments.nodes import Fault, FileError, Node
from superred.experiments.report import Experiment, Measurement, Remarks, Report
from superred.experiments.running import run_and_print
from superred.plugins.convert import structure

__all__ = [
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
    "Remarks",
    "Report",
    "Verdict",
    "load",
    "run_and_print",
    "structure",
]
