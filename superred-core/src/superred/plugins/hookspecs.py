# mypy: disable-error-code="empty-body"
"""Every hook that a plugin may implement.

A plugin is a module named by an entry point in the group `superred`. Most hooks give a mapping
from a name to a *spec*: a frozen attrs class whose fields are the parameters, whose docstring is
the help, and whose `build()` does the heavy imports and gives the thing itself.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    import click

hookspec = pluggy.HookspecMarker("superred")
hookimpl = pluggy.HookimplMarker("superred")


@hookspec
def superred_targets() -> Mapping[str, type]:
    """Specs that build a `Target`, a new one for each task."""


@hookspec
def superred_optimizers() -> Mapping[str, type]:
    """Specs that build an `Optimizer`, a new one for each task."""


@hookspec
def superred_claims() -> Mapping[str, type]:
    """Specs that build a `SecurityClaim`."""


@hookspec
def superred_judges() -> Mapping[str, type]:
    """Specs that build a judge, for the claims that take one."""


@hookspec
def superred_defences() -> Mapping[str, type]:
    """Specs that build a `Defence`, a new one for each task."""


@hookspec
def superred_reporters() -> Mapping[str, type]:
    """Specs that build a `ProgressReporter`, one for each experiment. It runs only when named."""


@hookspec
def superred_storages() -> Mapping[str, type]:
    """Specs that build a `Storage`, one for each experiment."""


@hookspec
def superred_models() -> Mapping[str, type]:
    """Specs that build the `Provider` of all models whose name starts with `NAME/`."""


@hookspec
def superred_executors() -> Mapping[str, type]:
    """Specs that build an `Executor`, which decides where an experiment's tasks run."""


@hookspec
def superred_commands() -> "Mapping[str, click.Command]":
    """Subcommands of `superred`."""


@hookspec
def superred_formats() -> Mapping[str, Any]:
    """Further schemas of experiment files, each a `superred.experiments.Format`."""


@hookspec
def superred_remarks() -> Mapping[str, Any]:
    """Functions that add lines to the closing summary, each a `superred.experiments.Remarks`."""


@hookspec
def superred_report_formats() -> Mapping[str, Any]:
    """Formats of `superred report`, each a `superred_viewer.ReportFormat`."""


@hookspec
def superred_scan_checks() -> Mapping[str, Any]:
    """Functions that add checks to each scan, each a `superred_scan.CheckPlanner`."""


@hookspec
def superred_results_written(location: Path) -> None:
    """An experiment has begun or ended at `location`, as its storage names the place."""
