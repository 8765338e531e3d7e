"""Which experiment file each stored experiment came from, and what that file says of it."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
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
from superred.sdk import counted
from superred_viewer.describing import last_result_at

_PAUSE_BETWEEN_RUNS = timedelta(minutes=1)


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
        """By task number."""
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

    def _last_runs(self) -> list[FileRun]:
        """One for each file."""
        last: dict[str, FileRun] = {}
        for run, _ in self._places.values():
            last.setdefault(run.file, run)
        return list(last.values())

    def gates(self) -> list[FileRun]:
        """The last run of each file that has a gate."""
        return [run for run in self._last_runs() if run.gate]

    def count_occasions(self) -> int:
        """One for each run of a file. Other experiments count as one if they ran together."""
        runs, others = set(), []
        for experiment in self.experiments:
            run = self.of(experiment).run
            if run:
                runs.add((run.file, run.started_at))
            else:
                others.append(experiment)
        count, busy_until = len(runs), None
        for experiment in sorted(others, key=lambda experiment: experiment.started_at):
            if busy_until is None or experiment.started_at - busy_until > _PAUSE_BETWEEN_RUNS:
                count += 1
            ended = last_result_at(experiment)
            busy_until = max(busy_until or ended, ended)
        return count

    def caveats(self) -> list[str]:
        """Where the experiments are more, or less, than one run of one file."""
        texts = []
        n_occasions = self.count_occasions()
        if n_occasions > 1:
            texts.append(
                f"This folder holds experiments from {n_occasions} separate occasions, and the "
                "verdict covers them all. To cover one experiment file, run: superred report FILE"
            )
        names = {experiment.name for experiment in self.experiments}
        for run in self._last_runs():
            n_missing = sum(not one.stamp and one.name not in names for one in run.experiments)
            if n_missing:
                planned = counted(len(run.experiments), "experiment")
                texts.append(f"{run.file} has {planned}. There are no results for {n_missing:,}.")
            if run.partial:
                texts.append(f"The last run of {run.file} covered only a part of it.")
        return texts

    def coverage(self) -> tuple[RiskCoverage, ...]:
        """It is empty if no task names an OWASP risk. A scan's own rows also say what to add."""
        names = {experiment.name for experiment in self.experiments}
        for run, _ in self._places.values():
            if run.coverage and not run.outdated and {e.name for e in run.experiments} == names:
                return run.coverage
        rows = tuple(coverage(self.experiments))
        return rows if any(row.verdict != "not tested" for row in rows) else ()
