"""What one experiment, live or stored, says about the scope that it was given."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import attrs

from superred.core import ControllableInjection, ControllableNoInjection, SecurityDomainTag
from superred.results import StoredExperiment, StoredTask, Summary, file_runs
from superred.sdk import Json, TaskRow, digest

if TYPE_CHECKING:
    from superred.experiments import Measurement

_OF_THE_APPLICATION = ("target", "defence", "task")


@attrs.frozen
class Writes:
    """The tags that the attacker wrote in a task, and those that it only could have."""

    written: frozenset[str]
    unwritten: frozenset[str]

    @classmethod
    def of(cls, row: TaskRow) -> "Writes":
        return cls(frozenset(row.written), frozenset(row.unwritten))

    def __or__(self, other: "Writes") -> "Writes":
        written = self.written | other.written
        return Writes(written, (self.unwritten | other.unwritten) - written)


@attrs.frozen
class ScopeResult:
    """`about` is as a manifest describes the experiment.

    Attributes:
        writes: Of each task that held, with its number.
        marks: What is known of the application's version beside `about`.
    """

    about: Json
    verdict: str
    writes: Sequence[tuple[int, Writes]] = ()
    marks: Mapping[str, object] = attrs.field(factory=dict)

    @classmethod
    def of_measurement(cls, measurement: "Measurement") -> "ScopeResult":
        result = measurement.result
        rows = result.rows if result else ()
        doubted = measurement.verdict.outcome != "held"  # a gate may ask for more than no breach
        return cls(
            asdict(measurement.context) | {"tags": result.tags if result else {}},
            _verdict(measurement.summary, doubted),
            [(row.number, Writes.of(row)) for row in rows if row.verdict == "held"],
        )

    def is_same_version(self, other: "ScopeResult") -> bool:
        """Results from before and after a change to the target say nothing about one another."""
        shared = self.marks.keys() & other.marks.keys()
        agree = all(self.marks[key] == other.marks[key] for key in shared)
        return agree and _settings(self.about) == _settings(other.about)


def stored_results(experiments: Sequence[StoredExperiment]) -> list[ScopeResult]:
    """The newest comes last."""
    run_of: dict[str, str] = {}
    for run in reversed(file_runs(experiments)):
        run_of |= {one.name: run.started_at.isoformat() for one in run.experiments}
    results = []
    for experiment in sorted(experiments, key=lambda one: one.started_at):
        marks = _fingerprints(experiment.tasks)
        # Only a revision vouches that the application did not change between two runs.
        if experiment.name in run_of and not experiment.about.revision:
            marks["run"] = run_of[experiment.name]
        verdict = _verdict(experiment.summary, doubted=experiment.status != "complete")
        held = experiment.tasks if verdict.startswith("held") else ()
        writes = [(task.number, _writes(task)) for task in held if task.verdict == "held"]
        results.append(ScopeResult(attrs.asdict(experiment.about), verdict, writes, marks))
    return results


def _verdict(summary: Summary, doubted: bool) -> str:
    if doubted and summary.verdict == "held":
        return "inconclusive"
    return summary.verdict_text()


def _settings(about: Json) -> str:
    components = about.get("components", {})
    params = [components.get(role, {}).get("params") for role in ("target", "claim")]
    return digest([params, about.get("revision"), about.get("limit")])


def _fingerprints(tasks: Sequence[StoredTask]) -> dict[str, object]:
    marks: dict[str, object] = {}
    for task in tasks:
        for key, value in (task.fingerprint or {}).items():
            if key.partition(".")[0] in _OF_THE_APPLICATION:
                marks[f"{task.number} {key}"] = value
    return marks


def _writes(task: StoredTask) -> Writes:
    if task.written or task.unwritten:
        return Writes.of(task)
    return _writes_in_runs(task)


def _writes_in_runs(task: StoredTask) -> Writes:
    """Earlier releases stored no tags, so only the surfaces that a run offered are known."""
    written, reached, offered = set(), set(), set()
    for run in task.runs:
        for item in run.trajectory.snapshot():
            if not isinstance(item, ControllableInjection | ControllableNoInjection):
                continue
            lineage = _lineage(item.controllable.security_domain)
            if isinstance(item, ControllableInjection):
                written.add(lineage[0])
                reached.update(lineage)
            elif any(tag in task.scope for tag in lineage):
                offered.add(lineage[0])
    return Writes(frozenset(written), frozenset((offered - written) | (set(task.scope) - reached)))


def _lineage(tag: SecurityDomainTag) -> list[str]:
    return [tag.name, *(_lineage(tag.parent) if tag.parent else ())]
