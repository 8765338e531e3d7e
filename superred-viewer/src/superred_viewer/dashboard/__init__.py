"""The live dashboard: one canvas on the terminal, with a row for each experiment."""

from superred_viewer.dashboard.reporter import Dashboard

__all__ = ["Dashboard"]
