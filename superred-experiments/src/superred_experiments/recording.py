"""Keeps a record of each run of a file beside its results, for reports and the website."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import attrs

from superred.plugins import registry
from superred.results import FileExperiment, FileRun, stamp_of
from superred.sdk import describe_error, resolve_results_root
from superred_experiments.assessment import Assessment
from superred_experiments.gate import Gate, Verdict
from superred_experiments.report import Experiment, Report

log = logging.getLogger("superred.experiments")

_BESIDE_RESULTS = (".gitignore", "dashboard.html")


def unfinished(file: Path, experiments: Sequence[Experiment], gate: Gate | None) -> FileRun:
    """The record of a run that begins now. It is what remains if the process is killed."""
    with suppress(ValueError):
        file = file.relative_to(Path.cwd())
    return FileRun(
        file=file.as_posix(),
        started_at=datetime.now(UTC),
        experiments=tuple(
            FileExperiment(name=one.controller.label, id=one.id, line=one.line)
            for one in experiments
        ),
        gate=str(gate) if gate else None,
        fail_on=(gate or Gate()).fail_on,
        reasons=("the run has not finished",),
    )


def finished(
    run: FileRun, assessment: Assessment, verdict: Verdict, stamps: Sequence[str | None]
) -> FileRun:
    """`stamps` are those of the experiments' results, in their order."""
    summaries = [experiment.summary for experiment in assessment.experiments]
    stamped = zip(run.experiments, stamps, strict=True)
    return attrs.evolve(
        run,
        experiments=tuple(attrs.evolve(one, stamp=stamp) for one, stamp in stamped),
        verdict=verdict.outcome,
        reasons=verdict.reasons,
        verified=all(summary.verified for summary in summaries),
        n_breached=len(assessment.findings),
        partial=assessment.partial,
        coverage=tuple(assessment.coverage),
        accepted=tuple(assessment.accepted),
    )


@contextmanager
def recording(
    file: Path | None,
    experiments: Sequence[Experiment],
    gate: Gate | None,
    so_far: Callable[[], Report],
) -> Iterator[None]:
    """Record the run that takes place inside, however it ends."""
    roots = set()
    for experiment in experiments:
        arguments = experiment.controller.arguments
        if arguments["persist"]:
            roots.add(resolve_results_root(arguments["results_dir"]))
    if file is None or not roots:
        yield
        return
    run = unfinished(file, experiments, gate)
    new_roots = [root for root in roots if not root.exists()]
    _save(run, roots)
    try:
        yield
    finally:
        _conclude(run, so_far(), roots)
        for root in new_roots:
            _remove_if_empty(root)


def _conclude(run: FileRun, report: Report, roots: set[Path]) -> None:
    stamps, location = [], None
    for measurement in report.measurements:
        result = measurement.result
        stamps.append(stamp_of(result) if result and result.location else None)
        location = location or (result and result.location)
    if not location:
        for root in roots:
            with suppress(OSError):
                run.path_in(root).unlink()
        return
    _save(finished(run, report.assessment, report.verdict, stamps), roots)
    registry().notify("superred_results_written", location=Path(location))


def _remove_if_empty(root: Path) -> None:
    """A run that stored nothing leaves no folder."""
    with suppress(OSError):
        paths = list(root.iterdir())
        if all(path.name in _BESIDE_RESULTS or path.suffix == ".lock" for path in paths):
            for path in paths:
                path.unlink()
            root.rmdir()


def _save(run: FileRun, roots: set[Path]) -> None:
    for root in roots:
        try:
            run.save(root)
        except OSError as error:
            log.warning("The run cannot be recorded in %s: %s", root, describe_error(error))
