"""The live dashboard, results website and reports of superred."""

from superred_viewer.changes import Changes
from superred_viewer.reports.model import Finding, GateResult, Report, ReportFormat, Section

__all__ = ["Changes", "Finding", "GateResult", "Report", "ReportFormat", "Section"]
