"""Runs experiments side by side and reports on them."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, redirect_stdout
from functools import partial
from pathlib import Path

import attrs
import click

from superred import run
from superred.core import Controller
from superred.core.reporting import ProgressReporter
from superred.plugins import registry
from superred.sdk import default_reporter, describe_error
from superred_experiments.gate import Gate
from superred_experiments.recording import recording
from superred_experiments.report import Experiment, Measurement, Remarks, Report

log = logging.getLogger("superred.experiments")

DEFAULT_PARALLEL = 4


@attrs.frozen
class Batch:
    """Experiments that run side by side under one gate. With a `file`, the run is recorded."""

    experiments: Sequence[Experiment]
    gate: Gate | None
    parallel: int
    remarks: Remarks | None
    file: Path | None = None
    untested: Mapping[str, str] | None = None
    partial: bool = False
    reporter: Callable[[], ProgressReporter] | None = None

    def run(self, progress: bool = True) -> Report:
        reporter = self.reporter or partial(default_reporter, table=False)  # the report has one
        together = [one.controller for one in self.experiments if not one.alone]
        alone = [one.controller for one in self.experiments if one.alone]
        with recording(self.file, self.experiments, self.gate, self._report_so_far):
            run(together, concurrency=self.parallel, report=progress and reporter)
            if alone:
                run(alone, concurrency=1, report=progress and reporter)
        report = self._report_so_far()
        return attrs.evolve(report, remarks=_remarks(report.measurements, self.remarks))

    def run_and_print(self, as_json: bool, text: Callable[[Report], str] = Report.text) -> Report:
        try:
            with redirect_stdout(sys.stderr) if as_json else nullcontext():
                report = self.run()
        except KeyboardInterrupt:
            report = attrs.evolve(self._report_so_far(), interrupted=True)
        except (Exception, SystemExit) as error:  # an exit by the code under test must not pass
            report = self._report_so_far()
            if isinstance(error, ValueError):
                if not as_json and any(m.summary.n_completed for m in report.measurements):
                    click.echo(f"\n{text(report)}")
                raise
            click.echo(f"Error: {describe_error(error)}", err=True)
        click.echo(json.dumps(report.to_json(), indent=2) if as_json else f"\n{text(report)}")
        return report

    def _report_so_far(self) -> Report:
        measurements = [Measurement.of(experiment, self.gate) for experiment in self.experiments]
        return Report(measurements, self.gate, untested=self.untested, partial=self.partial)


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
    return Batch(listed, gate, parallel, remarks).run_and_print(as_json)


def _remarks(measurements: Sequence[Measurement], own: Remarks | None) -> list[str]:
    sources = {offer.name: offer.spec for offer in registry().from_plugins("remark")}
    lines: list[str] = []
    for name, source in ({"format": own} | sources if own else sources).items():
        try:
            lines += source(measurements)
        except Exception as error:
            log.warning("The remarks of %s failed: %s", name, describe_error(error))
    return lines
