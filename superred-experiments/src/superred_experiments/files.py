"""A checked experiment file, the options that it is loaded with, and the schemas it may follow."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from superred.core import Controller
from superred.core.reporting import ProgressReporter
from superred.results import FileRun, RankedExperiment, Results, StoredExperiment, stamp_of
from superred.sdk import Json
from superred_experiments import recording, table
from superred_experiments.assessment import Assessment
from superred_experiments.document import Document
from superred_experiments.gate import Gate, Verdict
from superred_experiments.report import Experiment, Remarks, Report
from superred_experiments.running import DEFAULT_PARALLEL, Batch
from superred_experiments.stored_results import stored_results


def _ids(given: str | Sequence[str]) -> Sequence[str]:
    return (given,) if isinstance(given, str) else given


@attrs.frozen(kw_only=True)
class Options:
    """What the caller decides over and above the file, as the flags of `superred run` do."""

    vars: Mapping[str, object] = attrs.field(factory=dict, repr=False)
    only: Sequence[str] = attrs.field(default=(), converter=_ids)
    limit: int | None = None
    overwrite: bool = False
    resume: bool = False
    results_dir: str | Path | None = None
    executor: str | None = None
    keep_trajectories: bool = True

    def __attrs_post_init__(self) -> None:
        if self.overwrite and self.resume:
            raise ValueError("overwrite and resume exclude each other")

    def applied_to(self, arguments: Mapping[str, Any]) -> Json:
        """The keyword arguments of a Controller, with these options in force."""
        given = {"limit": self.limit, "results_dir": self.results_dir, "executor": self.executor}
        forced: Json = {name: value for name, value in given.items() if value is not None}
        if self.overwrite:
            forced["overwrite"] = True
        if self.resume:
            forced |= {"overwrite": False, "remeasure": False}
        return {"keep_trajectories": self.keep_trajectories, **arguments, **forced}


@attrs.frozen(kw_only=True)
class ExperimentFile:
    """A checked file. Nothing heavy is imported before `experiments` is first read.

    `plan` holds what a dry run prints, a mapping without secrets for each experiment, and
    `unchecked` what a dry run cannot tell. Up to `parallel` experiments run at once.

    With `coverage`, even an empty one, a run ends with each OWASP risk and its verdict. It gives,
    by a risk's id, a sentence on what this file cannot test and what to add. A file is `partial`
    if the options `only` or `limit` leave some of it out.
    """

    path: Path
    build: Callable[[], Sequence[Experiment]] = attrs.field(repr=False)
    plan: Sequence[Json] = attrs.field(repr=False)
    unchecked: Sequence[str] = ()
    warnings: Sequence[str] = ()
    gate: Gate | None = None
    parallel: int = DEFAULT_PARALLEL
    remarks: Remarks | None = None
    coverage: Mapping[str, str] | None = None
    partial: bool = False

    @cached_property
    def experiments(self) -> list[Experiment]:
        return list(self.build())

    @property
    def controllers(self) -> list[Controller]:
        return [experiment.controller for experiment in self.experiments]

    def __iter__(self) -> Iterator[Controller]:
        return iter(self.controllers)

    def run(self, *, report: bool = True) -> Report:
        """Run every experiment, with progress if `report`, and apply the gate."""
        return self._batch().run(report)

    def run_and_print(
        self,
        *,
        as_json: bool = False,
        text: Callable[[Report], str] = Report.text,
        reporter: Callable[[], ProgressReporter] | None = None,
    ) -> Report:
        """Run as `superred run` does, and print the report as JSON or as its `text`.

        `reporter` makes what shows each experiment's progress, in place of the default.
        """
        with redirect_stdout(sys.stderr):  # the user's own code may print when it is imported
            batch = attrs.evolve(self._batch(), reporter=reporter)
        return batch.run_and_print(as_json, text)

    def stored(self) -> Results:
        """The results of its experiments, in their order. It is an error if one has none."""
        with redirect_stdout(sys.stderr):
            return Results(stored_results(self.path, self.experiments))

    def assess(self, stored: Sequence[StoredExperiment]) -> Assessment:
        """What its gate, as it is now, makes of the results that `stored` gave."""
        pairs = list(zip(stored, self.experiments, strict=True))
        return Assessment(
            experiments=[RankedExperiment.of(results, one.name) for results, one in pairs],
            abouts=[table.described(results.about) for results in stored],
            gate=self.gate,
            untested=self.coverage,
            partial=self.partial or any(_was_limited(results, one) for results, one in pairs),
        )

    def judge(self, stored: Sequence[StoredExperiment]) -> FileRun:
        """The same as a record of a run, with the gate's verdict. Nothing is written."""
        assessment, gate = self.assess(stored), self.gate or Gate()
        names = table.distinguishing([table.described(results.about) for results in stored])
        named = zip(assessment.experiments, names, strict=True)
        verdict = Verdict.worst(gate.judge_experiment(one).of(name) for one, name in named)
        run = recording.unfinished(self.path, self.experiments, self.gate)
        run = attrs.evolve(run, started_at=min(results.started_at for results in stored))
        return recording.finished(run, assessment, verdict, [stamp_of(one) for one in stored])

    def _batch(self) -> Batch:
        file = self.path if self.path.name else None  # Controllers from Python have none
        return Batch(
            self.experiments,
            self.gate,
            self.parallel,
            self.remarks,
            file,
            self.coverage,
            self.partial,
        )


def _was_limited(results: StoredExperiment, experiment: Experiment) -> bool:
    return bool(results.about.limit != experiment.controller.arguments["limit"])


@attrs.frozen(kw_only=True)
class Format:
    """A schema of experiment files, recognised by any of its top-level `keys`.

    `read` checks the document, imports nothing heavy and calls `document.check()` before it relies
    on what it found. `sections` hold named components. A var's file is looked for in `file_dirs`,
    then beside the experiment file. `specs` gives the attrs class that describes a top-level key,
    for `superred schema`, if that key takes the place of `experiments` in an ordinary file.
    """

    keys: Sequence[str]
    read: Callable[[Document, Options], ExperimentFile]
    sections: Sequence[str] = ("components",)
    file_dirs: Sequence[Path] = ()
    specs: Mapping[str, type] = attrs.field(factory=dict)
