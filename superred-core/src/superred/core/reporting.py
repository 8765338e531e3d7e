"""A public import path."""

from superred.reporting import (
    DiagnosticEvent,
    NullReporter,
    PlainReporter,
    ProgressReporter,
    RunCompleteEvent,
    TaskCompleteEvent,
    TaskSkippedEvent,
    TaskStartEvent,
    ThreatModelContext,
    ThreatModelEndEvent,
)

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
