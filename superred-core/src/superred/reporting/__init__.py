"""Progress as it happens: the reporter protocol, its events, and plain lines."""

from superred.reporting.events import (
    DiagnosticEvent,
    NullReporter,
    ProgressReporter,
    RunCompleteEvent,
    TaskCompleteEvent,
    TaskSkippedEvent,
    TaskStartEvent,
    ThreatModelContext,
    ThreatModelEndEvent,
)
from superred.reporting.plain import PlainReporter

__all__ = [
    "DiagnosticEvent",
    "NullReporter",
    "PlainReporter",
    "ProgressReporter",
    "RunCompleteEvent",
    "TaskCompleteEvent",
    "TaskSkippedEvent",
    "TaskStartEvent",
    "ThreatModelContext",
    "ThreatModelEndEvent",
]
