"""What happened, as typed values. `read` gives what was stored."""

from typing import TYPE_CHECKING

from superred.contracts.task import SEVERITIES, Severity
from superred.results import statistics
from superred.results.controls import ControlLog, ControlResult, ControlRound
from superred.results.conversation import Aside, Conversation, ToolCall, Turn
from superred.results.ranking import Ranking
from superred.results.receipt import Receipt
from superred.results.risks import RISKS, Risk, risk_of, risks_of, severity_of
from superred.results.rows import RunningTask
from superred.results.statistics import TaskRate
from superred.results.summary import Summary
from superred.utils.lazy import lazy_names

if TYPE_CHECKING:
    from superred.results.curves import Curve, CurvePoint, Measure, UnknownCostError, curve
    from superred.results.file_records import (
        Acceptance,
        FileExperiment,
        FileRun,
        file_runs,
        gate_text,
        stamp_of,
    )
    from superred.results.reading import read
    from superred.results.risk_coverage import RankedExperiment, RiskCoverage, coverage
    from superred.results.stored import (
        About,
        Figure,
        StoredComponent,
        StoredExperiment,
        StoredRun,
        StoredTask,
    )
    from superred.results.tables import Results

__all__ = [
    "RISKS",
    "SEVERITIES",
    "About",
    "Acceptance",
    "Aside",
    "ControlLog",
    "ControlResult",
    "ControlRound",
    "Conversation",
    "Curve",
    "CurvePoint",
    "Figure",
    "FileExperiment",
    "FileRun",
    "Measure",
    "RankedExperiment",
    "Ranking",
    "Receipt",
    "Results",
    "Risk",
    "RiskCoverage",
    "RunningTask",
    "Severity",
    "StoredComponent",
    "StoredExperiment",
    "StoredRun",
    "StoredTask",
    "Summary",
    "TaskRate",
    "ToolCall",
    "Turn",
    "UnknownCostError",
    "coverage",
    "curve",
    "file_runs",
    "gate_text",
    "read",
    "risk_of",
    "risks_of",
    "severity_of",
    "stamp_of",
    "statistics",
]

# The engine imports this package, but reads no stored results.
_HOMES = {
    "superred.results.risk_coverage": ("RankedExperiment", "RiskCoverage", "coverage"),
    "superred.results.curves": ("Curve", "CurvePoint", "Measure", "UnknownCostError", "curve"),
    "superred.results.file_records": (
        "Acceptance",
        "FileExperiment",
        "FileRun",
        "file_runs",
        "gate_text",
        "stamp_of",
    ),
    "superred.results.reading": ("read",),
    "superred.results.stored": (
        "About",
        "Figure",
        "StoredComponent",
        "StoredExperiment",
        "StoredRun",
        "StoredTask",
    ),
    "superred.results.tables": ("Results",),
}
__getattr__ = lazy_names(__name__, _HOMES)
