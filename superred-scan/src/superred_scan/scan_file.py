"""A checked scan file."""

from collections.abc import Mapping, Sequence

import attrs

from superred.experiments import ExperimentFile, Node
from superred_scan import goals
from superred_scan.application import Application
from superred_scan.check import Untested
from superred_scan.expansion import cost_of
from superred_scan.planning import Planned, Planner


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
        return cls(
            **attrs.asdict(ordinary, recurse=False),
            application=application,
            checks=[check for check in planner.planned if check.id in chosen],
            untested=planner.untested,
            ordinary=ordinary,
            root=root,
        )

    @property
    def lacks_goals(self) -> bool:
        """Whether a model has yet to write goals."""
        wanted = any(check.id == goals.CHECK for check in self.checks)
        return wanted and not self.application.goals_file.exists()

    def write_goals(self) -> None:
        goals.write(self.application.goals_file, self.application.description)

    def most_calls(self) -> dict[str, int]:
        """For each check, the most messages that it can send if `max_calls` does not stop it."""
        costs = {check.id: cost_of(check, self.application) for check in self.checks}
        calls = dict.fromkeys(costs, 0)
        for experiment in self.ordinary.experiments:
            id = str(experiment.id)
            calls[id] += costs[id].of_experiment(experiment.controller.jobs())
        return calls
