"""The hooks of superred-viewer."""

from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from superred import hookimpl
from superred.core.reporting import ProgressReporter
from superred.sdk import param

if TYPE_CHECKING:
    import click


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
def superred_results_written(location: Path) -> None:
    if (location / "manifest.json").is_file():  # other storages keep no tree to show
        from superred_viewer.website.page import save

        save(location)
