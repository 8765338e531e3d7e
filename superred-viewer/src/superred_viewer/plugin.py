"""The hooks of superred-viewer."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from superred import hookimpl
from superred.core.reporting import ProgressReporter
from superred.sdk import param
from superred_viewer.reports.model import Report, ReportFormat

if TYPE_CHECKING:
    import click

_SUFFIXES = {"html": ".html", "junit": ".xml", "sarif": ".sarif", "csv": ".csv", "markdown": ".md"}


@attrs.frozen(kw_only=True)
class LiveDashboard:
    """Progress on a terminal: one canvas, with a row for each experiment."""

    table: bool = param(True, help="Whether the table stays on screen at the end.")
    breaches: bool = param(True, help="Whether the latest breaches stay on screen at the end.")

    def build(self) -> ProgressReporter:
        from superred_viewer.dashboard import Dashboard

        return Dashboard(table=self.table, breaches=self.breaches)


@hookimpl
def superred_reporters() -> dict[str, type]:
    return {"dashboard": LiveDashboard}


@hookimpl
def superred_commands() -> "dict[str, click.Command]":
    from superred_viewer.commands import report, serve

    return {"report": report, "serve": serve}


@hookimpl
def superred_report_formats() -> dict[str, ReportFormat]:
    formats = {}
    for name, suffix in _SUFFIXES.items():
        formats[name] = ReportFormat(suffix, partial(_render, name))
    return formats


def _render(format_name: str, report: Report) -> str:
    text: str = import_module(f"superred_viewer.reports.as_{format_name}").render(report)
    return text


@hookimpl
def superred_results_written(location: Path) -> None:
    from superred_viewer.website import saving

    saving.save(location)
