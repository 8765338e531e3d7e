"""A checked experiment file, the options that it is loaded with, and the schemas it may follow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from superred.core import Controller
from superred.sdk import Json
from superred_experiments.document import Document
from superred_experiments.gate import Gate
from superred_experiments.report import Experiment, Remarks, Report
from superred_experiments.running import DEFAULT_PARALLEL, measure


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
    """

    path: Path
    build: Callable[[], Sequence[Experiment]] = attrs.field(repr=False)
    plan: Sequence[Json] = attrs.field(repr=False)
    unchecked: Sequence[str] = ()
    warnings: Sequence[str] = ()
    gate: Gate | None = None
    parallel: int = DEFAULT_PARALLEL
    remarks: Remarks | None = None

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
        return measure(self.experiments, self.gate, self.parallel, self.remarks, report)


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
