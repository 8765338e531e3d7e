"""Makes a report of stored experiments."""

import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

import superred_findings
from superred import __version__
from superred.core import EvaluationResult, Score
from superred.results import Conversation, StoredExperiment, StoredTask, Summary
from superred.sdk import TaskRow
from superred_experiments import Gate, Verdict
from superred_viewer import describing
from superred_viewer.reports.model import Changes, Finding, GateResult, Report, Section
from superred_viewer.reports.redaction import Redactor
from superred_viewer.reports.sources import Source

_URGENCY = ("breached", "inconclusive", "held, unverified", "held")
_ALWAYS_NAMED = ("Target", "Defence", "Claim", "Attacker", "Scope")
_ROW_FIELDS = tuple(attrs.fields_dict(TaskRow))


def gather(source: Source, *, redact: bool = False, also_mask: Iterable[str] = ()) -> Report:
    further = _further_facets(source.experiments)
    sections = [_section(experiment, further, source) for experiment in source.experiments]
    file = source.file.as_posix() if source.file else None
    if redact:
        redactor = _redactor(source.experiments, sections, also_mask)
        sections = [_redacted(section, redactor) for section in sections]
        file = redactor.masked(file)
    sections.sort(key=_urgency)
    return Report(
        version=__version__,
        sections=tuple(sections),
        redacted=redact,
        file=file,
        gate=_gate_result(source.gate, sections) if source.gate else None,
    )


def _gate_result(gate: Gate, sections: Sequence[Section]) -> GateResult:
    verdicts = []
    for section in sections:
        verdict = gate.judge(section.summary)
        if section.ending and verdict.outcome != "breached":
            verdict = Verdict("inconclusive", (section.ending,))
        verdicts.append(verdict.of(section.name if len(sections) > 1 else ""))
    worst = Verdict.worst(verdicts)
    word: str = worst.outcome
    if word == "held" and not all(section.summary.verified for section in sections):
        word = "held, unverified"
    return GateResult(verdict=word, allowed=str(gate), reasons=worst.reasons)


def _urgency(section: Section) -> tuple[int, float]:
    summary = section.summary
    return _URGENCY.index(summary.verdict_text()), -(summary.breach_rate or 0)


def _further_facets(experiments: Sequence[StoredExperiment]) -> list[str]:
    """Those that tell the experiments apart, beside the ones in every name."""
    first, *others = (describing.facets(experiment.about) for experiment in experiments)
    further = []
    for name, value in first.items():
        if name not in _ALWAYS_NAMED and any(other[name] != value for other in others):
            further.append(name)
    return further


def _section(
    experiment: StoredExperiment, further_facets: Sequence[str], source: Source
) -> Section:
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
        tasks=tuple(_row(task) for task in tasks),
        findings=tuple(_finding(task) for task in tasks if task.success),
        to_review=tuple(_finding(task) for task in tasks if describing.needs_review(task)),
        damage=tuple(text.replace(experiment.location, "It", 1) for text in experiment.damage),
        changes=_changes(experiment),
        replay=_replay_command(experiment, source),
        line=source.lines.get(experiment.name),
    )


def _replay_command(experiment: StoredExperiment, source: Source) -> str:
    place = Path(experiment.location)
    if place.name != experiment.name:  # several experiments lie in one file
        place = place.parent / experiment.name
    if place.is_relative_to(Path.cwd()):
        place = place.relative_to(Path.cwd())
    return shlex.join(["superred", "replay", str(source.file or "FILE"), "--from", str(place)])


def _changes(experiment: StoredExperiment) -> Changes | None:
    with suppress(OSError, ValueError):  # a damaged past does not change today's verdict
        for name in experiment.snapshot_names:
            before = experiment.snapshot(name)
            if before.status == "complete":
                compared = superred_findings.compare(before, experiment)
                return Changes(
                    since=describing.last_result_at(before),
                    counts=compared.counts,
                    warnings=tuple(compared.warnings),
                )
    return None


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
