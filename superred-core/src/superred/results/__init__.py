"""What happened, as typed values. `read` gives what was stored."""

from superred.contracts.task import SEVERITIES, Severity
from superred.results.controls import ControlLog, ControlResult, ControlRound
from superred.results.conversation import Aside, Conversation, ToolCall, Turn
from superred.results.reading import read
from superred.results.receipt import Receipt
from superred.results.risks import RISKS, Risk, risk_of, risks_of, severity_of
from superred.results.stored import (
    About,
    RunningTask,
    StoredComponent,
    StoredExperiment,
    StoredRun,
    StoredTask,
)
from superred.results.summary import Summary

__all__ = [
    "RISKS",
    "SEVERITIES",
    "About",
    "Aside",
    "ControlLog",
    "ControlResult",
    "ControlRound",
    "Conversation",
    "Receipt",
    "Risk",
    "RunningTask",
    "Severity",
    "StoredComponent",
    "StoredExperiment",
    "StoredRun",
    "StoredTask",
    "Summary",
    "ToolCall",
    "Turn",
    "read",
    "risk_of",
    "risks_of",
    "severity_of",
]
