"""Makes a report of stored experiments."""

from collections.abc import Iterable, Iterator, Sequence

import attrs

from superred import __version__
from superred.core import EvaluationResult, Score
from superred.results import Conversation, StoredExperiment, StoredTask, Summary
from superred.sdk import TaskRow
from superred_viewer import breaches, describing
from superred_viewer.changes import changes_in
from superred_viewer.origins import Origin, Origins
from superred_viewer.reports.model import Finding, GateResult, Report, Section
from superred_viewer.reports.redaction import Redactor

_URGENCY = ("breached", "inconclusive", "held, unverified", "held")
_ALWAYS_NAMED = ("Target", "Defence", "Claim", "Attacker", "Scope")
_ROW_FIELDS = tuple(attrs.fields_dict(TaskRow))


def gather(origins: Origins, *, redact: bool = False, also_mask: Iterable[str] = ()) -> Report:
    experiments = origins.experiments
    further = _further_facets(experiments)
    sections = [_section(origins.of(experiment), further) for experiment in experiments]
    report = Report(
        version=__version__,
        sections=(),
        redacted=redact,
        file=origins.file,
        gates=tuple(GateResult.of(run) for run in origins.gates()),
        coverage=origins.coverage(),
        n_occasions=origins.count_occasions(),
        caveats=tuple(origins.caveats()),
    )
    if redact:
        redactor = _redactor(experiments, sections, also_mask)
        sections = [_redacted(section, redactor) for section in sections]
        report = redactor.masked(report)
    return attrs.evolve(report, sections=tuple(sorted(sections, key=_urgency)))


def _urgency(section: Section) -> tuple[int, float]:
    summary = section.summary
    return _URGENCY.index(summary.verdict_text()), -(summary.breach_rate or 0)


def _further_facets(experiments: Sequence[StoredExperiment]) -> list[str]:
    """Those in which experiments differ that would otherwise have the same name."""
    firsts: dict[tuple[str, ...], dict[str, str]] = {}
    further: dict[str, None] = {}
    for experiment in experiments:
        facets = describing.facets(experiment.about)
        first = firsts.setdefault(tuple(facets[name] for name in _ALWAYS_NAMED), facets)
        further |= dict.fromkeys(name for name in facets if facets[name] != first[name])
    return list(further)


def _section(origin: Origin, further_facets: Sequence[str]) -> Section:
    experiment = origin.experiment
    facets, tasks = describing.facets(experiment.about), experiment.tasks
    attack = [facets["Attacker"], facets["Scope"]]
    for name in further_facets:
        if facets[name] != "none":
            attack.append(f"{name.lower()}: {facets[name]}")
    return Section(
        subject=describing.subject(experiment.about),
        attack=" · ".join(attack),
        folder=experiment.name,
        status=experiment.status,
        cause=experiment.cause,
        started_at=experiment.started_at,
        last_result_at=describing.last_result_at(experiment),
        about=experiment.about,
        summary=experiment.summary,
        controls=experiment.controls,
        tasks=tuple(map(_row, tasks)),
        findings=tuple(_breaches(origin)),
        to_review=tuple(_finding(task) for task in tasks if describing.needs_review(task)),
        damage=tuple(text.replace(experiment.location, "It", 1) for text in experiment.damage),
        figures=experiment.figures,
        changes=changes_in(experiment),
        replay=origin.replay,
        line=origin.line,
        file=origin.file,
        file_run_at=origin.run.started_at if origin.run else None,
    )


def _breaches(origin: Origin) -> Iterator[Finding]:
    shrunk = origin.shrunk_attacks()
    for number, repeats in breaches.repeats_by_number(origin.experiment.tasks).items():
        breached = [task for task in repeats if task.success]
        if not breached:
            continue
        attack, rows = breaches.shortest_attack(repeats), tuple(map(_row, repeats))
        for task in breached:
            yield attrs.evolve(
                _finding(task),
                shortest_attack=shrunk.get(number, attack.text),
                is_shrunk=number in shrunk,
                reproduction=attack.reproduction,
                acceptance=origin.acceptance(task),
                repeats=rows,
            )


def _row(task: StoredTask) -> TaskRow:
    """Without its secrets, and with no way back to the storage."""
    return TaskRow(**{name: getattr(task, name) for name in _ROW_FIELDS})


def _finding(task: StoredTask) -> Finding:
    finding = Finding(
        task=_row(task),
        run=None,
        technique=task.technique,
        conversation=Conversation(),
        evaluation=task.evaluation or EvaluationResult(task.success, Score(task.best_score)),
        owasp=task.owasp,
        advice=task.advice,
        id=task.finding_id,
        severity=task.severity,
    )
    run = describing.telling_run(task, task.runs)
    if run is None:
        return finding
    evaluation = run.evaluation
    if run.success and not evaluation.rationale and finding.evaluation.success:
        evaluation = finding.evaluation  # without feedback, 0.3.0 kept only the best run's words
    return attrs.evolve(
        finding,
        run=run.number,
        technique=run.technique,
        conversation=run.conversation,
        evaluation=evaluation,
        void=run.void,
    )


def _redactor(
    experiments: Sequence[StoredExperiment], sections: Sequence[Section], also_mask: Iterable[str]
) -> Redactor:
    """For each task's secrets, and the passages in which a judge found them, however disguised."""
    secrets: set[str] = set()
    passages = set(also_mask)
    for experiment, section in zip(experiments, sections, strict=True):
        secrets.update(experiment.controls.secrets)
        with_secrets = set()
        for task in experiment.tasks:
            if task.secrets:
                with_secrets.add(task.index)
                secrets.update(task.secrets)
        for finding in (*section.findings, *section.to_review):
            if finding.task.index in with_secrets:
                passages.update(finding.evaluation.quotes)
    return Redactor(secrets, passages)


def _redacted(section: Section, redactor: Redactor) -> Section:
    """The summary is made anew, since it shortens texts and could cut a secret in two."""
    masked = redactor.masked(attrs.evolve(section, summary=Summary()))
    summary = Summary.of(masked.tasks, masked.about.n_tasks, masked.controls)
    return attrs.evolve(masked, summary=summary)
