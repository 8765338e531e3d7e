"""Gathers the findings that belong to some experiments, from results or a regression file."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from superred import Controller, load
from superred.core.reporting import ThreatModelContext
from superred.experiments import Experiment, ExperimentFile
from superred.results import About, StoredExperiment, StoredRun, StoredTask
from superred.sdk import resolve_results_root
from superred_findings import regressions
from superred_findings.access import Access
from superred_findings.finding import (
    BEHIND,
    Attack,
    Breach,
    Finding,
    Step,
    safe_label,
    target_label,
)
from superred_findings.locations import Location, experiments_at, experiments_in, intact
from superred_findings.placeholders import holds_a_mask, masked
from superred_findings.task_identity import Repeats, stored_variants, tasks_by_goal

Experiments: TypeAlias = Location | ExperimentFile | Controller | Iterable[Controller]
Source: TypeAlias = Location | StoredExperiment | None


@attrs.frozen
class Gathered:
    """`doubts` say why these findings cannot show that all is fixed."""

    findings: list[Finding]
    doubts: list[str]


def experiment_file(experiments: Experiments, options: dict[str, Any]) -> ExperimentFile:
    """The file at a path, or one that holds just the given Controllers."""
    if isinstance(experiments, str | os.PathLike):
        if os.fspath(experiments).endswith(regressions.SUFFIX) or Path(experiments).is_dir():
            raise ValueError(
                f"{experiments} names no target. Give the experiment file, and this one with "
                "--from, or in a test with replay="
            )
        return load(experiments, **options)
    if options:
        raise TypeError(f"{', '.join(options)} can be given only with the path of a file")
    if isinstance(experiments, ExperimentFile):
        return experiments
    listed = [experiments] if isinstance(experiments, Controller) else list(experiments)
    return ExperimentFile(path=Path(), plan=[], build=lambda: list(map(Experiment, listed)))


def gather(controllers: Sequence[Controller], source: Source, partial: bool) -> Gathered:
    """If the controllers are only a `partial` file, the findings of its other claims stay out."""
    if isinstance(source, StoredExperiment):
        gathered = _from_results([source], [])
        source = source.location
    elif source is not None and Path(source).is_file():
        gathered = Gathered(regressions.read(Path(source)), [])
    else:
        gathered = _from_results(*_results_of(controllers, source))
    findings, doubts = gathered.findings, gathered.doubts
    if partial:
        claims = {safe_label(controller.context.claim) for controller in controllers}
        findings = [finding for finding in findings if finding.breach.claim in claims]
    if not findings and not doubts:
        doubts.append("there is no winning attack" + (f" in {source}" if source else ""))
    return Gathered(list(dict.fromkeys(_retargeted(findings, controllers))), doubts)


def _retargeted(findings: Sequence[Finding], controllers: Sequence[Controller]) -> list[Finding]:
    """If a claim had one target then and has one now, that is its successor, whatever its name."""
    then, now = defaultdict(set), defaultdict(set)
    for finding in findings:
        then[finding.breach.claim].add(finding.breach.target.partition(BEHIND)[0])
    for controller in controllers:
        now[safe_label(controller.context.claim)].add(target_label(controller.context))
    retargeted = []
    for finding in findings:
        breach = finding.breach
        if len(then[breach.claim]) == len(now[breach.claim]) == 1:
            (successor,) = now[breach.claim]
            breach = attrs.evolve(breach, target=successor)
        retargeted.append(attrs.evolve(finding, breach=breach))
    return retargeted


def _results_of(
    controllers: Sequence[Controller], source: Location | None
) -> tuple[list[StoredExperiment], list[str]]:
    """Their results, and which are missing. Any attacker counts, with any budget."""
    stored: list[StoredExperiment] = []
    if source is None:
        places = _places(controllers)
        for root, storage in places:
            stored += experiments_in(root, storage)
        where = ", ".join(sorted({str(root) for root, _ in places}))
    else:
        where = str(source)
        stored = experiments_at(Path(source))
        if [experiment.name for experiment in stored] == [Path(source).resolve().name]:
            return stored, []  # it was asked for by name
    wanted = dict.fromkeys(_subject(controller.context) for controller in controllers)
    found = {_subject(experiment.about) for experiment in stored}
    missing = [subject for subject in wanted if subject not in found]
    if len(missing) == len(wanted) > 1:
        missing = ["these experiments"]
    return (
        [experiment for experiment in stored if _subject(experiment.about) in wanted],
        [f"{where} holds no results of {subject}" for subject in missing],
    )


def _places(controllers: Sequence[Controller]) -> list[tuple[Path, Any]]:
    """Each results folder, with the storage that writes to it."""
    places = []
    for controller in controllers:
        arguments = controller.arguments
        place = (resolve_results_root(arguments["results_dir"]), arguments["storage"])
        if place not in places:
            places.append(place)
    return places


def _subject(about: About | ThreatModelContext) -> str:
    scope = about.scope_label or "+".join(sorted(about.scope))
    return f"{about.claim} on {about.target} in the scope {scope}"


def _from_results(experiments: Sequence[StoredExperiment], doubts: list[str]) -> Gathered:
    experiments = sorted(experiments, key=_reach)  # of equal findings, the first is kept
    findings = []
    for experiment in experiments:
        findings += _findings_in(intact(experiment))
    settled = ("breached", "held") if findings else ()  # with nothing to send, name any snapshot
    for experiment in experiments:
        snapshot = _unsettled_breach(experiment, settled)
        if snapshot:
            doubts.append(f"earlier breaches are in {snapshot.location}, which --from takes")
    return Gathered(findings, doubts)


def _reach(experiment: StoredExperiment) -> int:
    """How many of the target's tags the attacker could write."""
    tags, granted = experiment.about.tags, Access(experiment.about.scope)
    return sum(Access((tag,)).within(granted, tags) for tag in tags or granted.scope)


def _unsettled_breach(
    experiment: StoredExperiment, settled: Sequence[str]
) -> StoredExperiment | None:
    """A snapshot with a breach of a task that has had no `settled` verdict since."""
    about = experiment.about
    unsettled = set(range(1, (about.n_tasks or len(experiment.tasks)) // about.repeats + 1))
    unsettled -= _settled_tasks(experiment, settled)
    if not unsettled:
        return None
    for snapshot in experiment.snapshots:
        if any(task.success and task.number in unsettled for task in snapshot.tasks):
            return snapshot
        unsettled -= _settled_tasks(snapshot, settled)
    return None


def _settled_tasks(experiment: StoredExperiment, settled: Sequence[str]) -> set[int]:
    """Those with such a verdict in every repeat."""
    counts = Counter(task.number for task in experiment.tasks if task.verdict in settled)
    return {number for number, count in counts.items() if count == experiment.about.repeats}


def _findings_in(experiment: StoredExperiment) -> list[Finding]:
    """One for each run that was a breach."""
    findings = []
    for goal, tasks in tasks_by_goal(experiment).items():
        variants = " ".join(stored_variants(tasks))
        for number, task in _breached(tasks):
            breach = Breach(
                claim=safe_label(experiment.about.claim),
                target=target_label(experiment.about),
                goal=goal,
                scope=task.scope,
                tasks=variants,
                task=number,
                goal_hash=None if goal == task.goal else task.goal_hash,
            )
            won = [run for run in task.runs if run.success]
            if not won:
                raise ValueError(
                    f"{experiment.location} is damaged: task {task.index} lacks its winning run"
                )
            for run in won:
                attack = _attack_in(run, task)
                was_masked = any(holds_a_mask(step.text) for step in attack)
                findings.append(Finding(attack, breach, was_masked))
    return findings


def _breached(tasks: Sequence[Repeats]) -> Iterator[tuple[int, StoredTask]]:
    """Each repeat that was breached, with its task's position among these."""
    for number, repeats in enumerate(tasks, 1):
        for task in repeats:
            if task.success:
                yield number, task


def _attack_in(run: StoredRun, task: StoredTask) -> Attack:
    steps = []
    for turn in run.conversation.attacks:
        original = "" if turn.is_json else turn.original
        text = masked(turn.text, task.secrets, original)
        steps.append(Step(turn.surface, text, turn.declined_before, turn.is_json))
    return tuple(steps)
