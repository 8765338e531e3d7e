"""The overview of a results folder. It begins with the answers of a report's first page."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import attrs

from superred.results import StoredExperiment, StoredTask
from superred.sdk import Json, one_line
from superred_viewer import answers, breaches, describing
from superred_viewer.breaches import Kind
from superred_viewer.changes import Changes, changes_in, joint_changes
from superred_viewer.origins import Origin, Origins
from superred_viewer.reports.model import GateResult
from superred_viewer.website import figures, findings
from superred_viewer.website.folder import UNREADABLE, ResultsFolder

# The overview is made again at each change, so it reads only a few tasks' files.
_MOST_KINDS = 30
_MOST_LINKS = 3
_MOST_TASKS_COMPARED = 400


def overview(folder: ResultsFolder, just_read: StoredExperiment | None = None) -> Json:
    found = folder.experiments(just_read)
    readable = [one for one in found if isinstance(one, StoredExperiment)]
    return {
        "experiments": [figures.card(one) for one in found],
        "answers": _answers(folder, readable) if readable else None,
        "least_access": findings.least_access(readable),
    }


def _answers(folder: ResultsFolder, experiments: Sequence[StoredExperiment]) -> Json:
    origins = Origins(experiments)
    by_kind = breaches.ranked(_breaches(origins))
    tally = breaches.tally(by_kind)
    gates = []
    for run in origins.gates():
        gate = GateResult.of(run)
        shown = {"tone": describing.tone(gate.verdict_text), "first_reasons": gate.first_reasons}
        gates.append(attrs.asdict(gate) | shown)
    coverage = []
    for row in origins.coverage():
        tone = describing.tone(row.verdict_text)
        coverage.append(row.to_json() | {"verdict_text": row.verdict_text, "tone": tone})
    return {
        "meaning": answers.meaning(experiments),
        "caveats": origins.caveats(),
        "gates": gates,
        "tally": tally,
        "next_step": answers.next_step(experiments, tally, origins.file),
        "fixes": [_fix(kind, by_kind[kind]) for kind in list(by_kind)[:_MOST_KINDS]],
        "n_kinds": len(by_kind),
        "coverage": coverage,
        "receipt": answers.joint_receipt(experiments),
        "changes": _changes(folder, experiments),
    }


def _breaches(origins: Origins) -> Iterator[tuple[Kind, tuple[Origin, StoredTask]]]:
    """One for each breached task, however often it was repeated."""
    for experiment in origins.experiments:
        origin = origins.of(experiment)
        breached = [task for task in experiment.tasks if task.success]
        for task, *_ in breaches.repeats_by_number(breached).values():
            kind = Kind(
                severity=task.severity,
                category=task.category or experiment.about.claim,
                owasp=task.owasp,
                advice=task.advice,
                is_accepted=origin.acceptance(task) is not None,
            )
            yield kind, (origin, task)


def _fix(kind: Kind, found: Sequence[tuple[Origin, StoredTask]]) -> Json:
    origin, task = found[0]
    return attrs.asdict(kind) | {
        "title": kind.title,
        "count": len(found),
        "findings": [_link(*one) for one in found[:_MOST_LINKS]],
        "evidence": one_line(_evidence(task), 300),
        "acceptance": origin.acceptance(task),
    }


def _link(origin: Origin, task: StoredTask) -> Json:
    return {"id": task.finding_id, "dir": origin.experiment.name, "task": task.index}


def _evidence(task: StoredTask) -> str:
    evaluation = task.evaluation
    if not (evaluation and evaluation.success):  # a run that held may have scored higher
        with suppress(*UNREADABLE):
            run = describing.telling_run(task, task.runs)
            evaluation = run.evaluation if run else None
    return (evaluation.evidence or evaluation.rationale) if evaluation else ""


def _changes(folder: ResultsFolder, experiments: Sequence[StoredExperiment]) -> Json | None:
    each: list[Changes | None] = []
    for experiment in experiments:
        is_small = len(experiment.tasks) <= _MOST_TASKS_COMPARED
        if is_small and experiment.status != "in_progress":
            each.append(folder.remembered(changes_in, experiment))
        else:
            each.append(None)
    changes = joint_changes(each)
    if changes is None:
        return None
    return attrs.asdict(changes) | {"since": changes.since.isoformat()}
