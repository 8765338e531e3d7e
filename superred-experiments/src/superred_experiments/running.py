"""Runs experiments side by side and reports on them."""

import json
import logging
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, redirect_stdout
from functools import partial

import attrs
import click

from superred import run
from superred.core import Controller
from superred.plugins import registry
from superred.sdk import default_reporter, describe_error
from superred_experiments.gate import Gate
from superred_experiments.report import Experiment, Measurement, Remarks, Report

log = logging.getLogger("superred.experiments")

DEFAULT_PARALLEL = 4


def measure(
    experiments: Sequence[Experiment],
    gate: Gate | None,
    parallel: int,
    remarks: Remarks | None,
    progress: bool = True,
) -> Report:
    controllers = [experiment.controller for experiment in experiments]
    without_table = partial(default_reporter, table=False)  # the report has its own
    run(controllers, concurrency=parallel, report=progress and without_table)
    report = _report_so_far(experiments, gate)
    return attrs.evolve(report, remarks=_remarks(report.measurements, remarks))


def run_and_print(
    experiments: Iterable[Experiment | Controller],
    gate: Gate | None = None,
    *,
    parallel: int = DEFAULT_PARALLEL,
    remarks: Remarks | None = None,
    as_json: bool = False,
) -> Report:
    """Run as `superred run` does. A command then exits with the report's `exit_code`.

    The table is printed after an interruption too, and before a `ValueError`, which stands for
    bad input, is raised. With `as_json`, only JSON goes to standard output.
    """
    listed = [e if isinstance(e, Experiment) else Experiment(e) for e in experiments]
    try:
        with redirect_stdout(sys.stderr) if as_json else nullcontext():
            report = measure(listed, gate, parallel, remarks)
    except KeyboardInterrupt:
        report = attrs.evolve(_report_so_far(listed, gate), interrupted=True)
    except (Exception, SystemExit) as error:  # an exit by the code under test must not pass
        report = _report_so_far(listed, gate)
        if isinstance(error, ValueError):
            if not as_json and any(m.summary.n_completed for m in report.measurements):
                click.echo(f"\n{report.text()}")
            raise
        click.echo(f"Error: {describe_error(error)}", err=True)
    click.echo(json.dumps(report.to_json(), indent=2) if as_json else f"\n{report.text()}")
    return report


def _report_so_far(experiments: Sequence[Experiment], gate: Gate | None) -> Report:
    return Report([Measurement.of(experiment, gate) for experiment in experiments], gate)


def _remarks(measurements: Sequence[Measurement], own: Remarks | None) -> list[str]:
    sources = {offer.name: offer.spec for offer in registry().from_plugins("remark")}
    lines: list[str] = []
    for name, source in ({"format": own} | sources if own else sources).items():
        try:
            lines += source(measurements)
        except Exception as error:
            log.warning("The remarks of %s failed: %s", name, describe_error(error))
    return lines
