"""What happened, as typed values. `read` gives what was stored."""

from superred.contracts.task import SEVERITIES, Severity
from superred.results import statistics
from superred.results.controls import ControlLog, ControlResult, ControlRound
from superred.results.conversation import Aside, Conversation, ToolCall, Turn
from superred.results.coverage import RankedExperiment, RiskCoverage, coverage
from superred.results.curves import Curve, CurvePoint, Measure, UnknownCostError, curve
from superred.results.file_runs import (
    Acceptance,
    FileExperiment,
    FileRun,
    file_runs,
    gate_text,
    stamp_of,
)
from superred.results.ranking import Ranking
from superred.results.reading import read
from superred.results.receipt import Receipt
from superred.results.risks import RISKS, Risk, risk_of, risks_of, severity_of
from superred.results.statistics import TaskRate
from superred.results.stored import (
    About,
    Figure,
    RunningTask,
    StoredComponent,
    StoredExperiment,
    StoredRun,
    StoredTask,
)
from superred.results.summary import Summary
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
