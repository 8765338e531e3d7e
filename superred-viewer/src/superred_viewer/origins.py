"""Which experiment file each stored experiment came from, and what that file says of it."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import attrs

import superred_findings
from superred.results import (
    FileRun,
    RiskCoverage,
    StoredExperiment,
    StoredTask,
    coverage,
    file_runs,
)


@attrs.frozen
class Origin:
    """An experiment with the last `run` of a file that held it. One from a program has none."""

    experiment: StoredExperiment
    run: FileRun | None = None
    line: int | None = None

    @property
    def file(self) -> str | None:
        return self.run.file if self.run else None

    @property
    def replay(self) -> str:
        """The command that sends its winning attacks again."""
        place = Path(self.experiment.location)
        if place.name != self.experiment.name:  # several experiments lie in one file
            place = place.parent / self.experiment.name
        if place.is_relative_to(Path.cwd()):
            place = place.relative_to(Path.cwd())
        return shlex.join(["superred", "replay", self.file or "FILE", "--from", str(place)])

    def acceptance(self, task: StoredTask) -> str | None:
        """Why the gate lets this breach pass, and until when."""
        found = self.run.acceptance_of(task.finding_id) if self.run else None
        if found is None or found.state != "accepted":
            return None
        return f"{found.reason} (until {found.expires})" if found.expires else found.reason

    def shrunk_attacks(self) -> dict[int, str]:
        """By task index."""
        with suppress(OSError, ValueError):  # without them, the attacks are shown as they won
            if self.run and self.experiment.summary.n_breached:
                return superred_findings.shrunk_attacks(self.experiment, Path(self.run.file))
        return {}


class Origins:
    """Those of several experiments. Unless `runs` are given, the stored ones are read."""

    def __init__(
        self, experiments: Sequence[StoredExperiment], runs: Sequence[FileRun] | None = None
    ) -> None:
        self.experiments = experiments
        self._places: dict[str, tuple[FileRun, int | None]] = {}
        for run in file_runs(experiments) if runs is None else runs:
            for listed in run.experiments:
                self._places.setdefault(listed.name, (run, listed.line))

    def of(self, experiment: StoredExperiment) -> Origin:
        return Origin(experiment, *self._places.get(experiment.name, (None, None)))

    @property
    def file(self) -> str | None:
        """The one that all the experiments came from, if there is one."""
        files = {self.of(experiment).file for experiment in self.experiments}
        return files.pop() if len(files) == 1 else None

    def gates(self) -> list[FileRun]:
        """The last run of each file that has a gate."""
        last: dict[str, FileRun] = {}
        for run, _ in self._places.values():
            last.setdefault(run.file, run)
        return [run for run in last.values() if run.gate]

    def coverage(self) -> tuple[RiskCoverage, ...]:
        """It is empty if no task names an OWASP risk. A scan's own rows also say what to add."""
        names = {experiment.name for experiment in self.experiments}
        for run, _ in self._places.values():
            if run.coverage and not run.outdated and {e.name for e in run.experiments} == names:
                return run.coverage
        rows = tuple(coverage(self.experiments))
        return rows if any(row.verdict != "not tested" for row in rows) else ()
