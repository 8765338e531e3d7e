"""The live dashboard, results website and reports of superred."""

from superred_viewer.reports.model import Finding, Report, ReportFormat, Section

__all__ = ["Finding", "Report", "ReportFormat", "Section"]
