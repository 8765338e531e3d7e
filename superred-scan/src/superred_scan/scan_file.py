"""A checked scan file."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout, suppress
from typing import Any

import attrs

from superred.experiments import ExperimentFile, Node, Report
from superred.results import Results, risk_of
from superred_scan import goals
from superred_scan.application import Application
from superred_scan.check import Untested
from superred_scan.closing import closing_text
from superred_scan.expansion import cost_of
from superred_scan.planning import Planned, Planner
from superred_scan.progress import Progress


@attrs.frozen(kw_only=True)
class ScanFile(ExperimentFile):
    """`ordinary` is the experiment file that it stands for, and `root` has the keys of that."""

    application: Application = attrs.field(repr=False)
    checks: Sequence[Planned] = attrs.field(repr=False)
    untested: Mapping[str, Sequence[Untested]] = attrs.field(repr=False)
    ordinary: ExperimentFile = attrs.field(repr=False)
    root: Node = attrs.field(repr=False)

    @classmethod
    def of(
        cls, ordinary: ExperimentFile, application: Application, planner: Planner, root: Node
    ) -> "ScanFile":
        chosen = {step["id"] for step in ordinary.plan}
        ordinary = attrs.evolve(ordinary, coverage=_by_risk(planner.untested))
        return cls(
            **attrs.asdict(ordinary, recurse=False),
            application=application,
            checks=[check for check in planner.planned if check.id in chosen],
            untested=planner.untested,
            ordinary=ordinary,
            root=root,
        )

    def run_and_print(self, **options: Any) -> Report:
        with redirect_stdout(sys.stderr):  # the user's own code may print when it is imported
            progress = Progress(len(self.experiments))

        def text(report: Report) -> str:
            stored = Results()
            with suppress(OSError, ValueError):  # as after Ctrl-C: the findings lack their proof
                stored = self.stored()
            return closing_text(report, stored, self.path, progress.kept)

        return super().run_and_print(**{"text": text, "reporter": progress.reporter, **options})

    @property
    def lacks_goals(self) -> bool:
        """Whether a model has yet to write goals."""
        wanted = any(check.id == goals.CHECK for check in self.checks)
        return wanted and not self.application.goals_file.exists()

    def write_goals(self) -> None:
        goals.write(self.application.goals_file, self.application.description)

    def most_calls(self) -> dict[str, int]:
        """For each check, the most calls that it can make if `max_calls` does not stop it."""
        costs = {check.id: cost_of(check, self.application) for check in self.checks}
        calls = dict.fromkeys(costs, 0)
        for experiment in self.ordinary.experiments:
            id, controller = str(experiment.id), experiment.controller
            calls[id] += costs[id].of_experiment(controller.jobs(), controller.context.repeats)
        return calls


def _by_risk(untested: Mapping[str, Sequence[Untested]]) -> dict[str, str]:
    sentences: dict[str, dict[str, None]] = defaultdict(dict)
    for reasons in untested.values():
        for reason in reasons:
            for risk in filter(None, map(risk_of, reason.risks)):
                sentences[risk.id][reason.why] = None
    return {id: " ".join(said) for id, said in sentences.items()}
