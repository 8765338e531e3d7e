"""A row for each task."""

import csv
import io
from collections.abc import Iterator

from superred.sdk import Json, TaskRow, printable
from superred_viewer import describing
from superred_viewer.reports.model import Finding, Report, Section
from superred_viewer.reports.wording import clipped, figures, receipt

_FACETS = ("Target", "Claim", "Attacker", "Scope", "Attacker model", "Defence")
_COLUMNS = (
    *("experiment", "target", "claim", "attacker", "scope", "attacker_model"),
    *("task", "goal", "verdict", "stop_reason", "category", "score", "runs", "breach_run"),
    *("technique", "cost_usd", "cause", "owasp", "prompt", "reply", "evidence"),
    *("judged_runs", "breached_runs", "void_runs", "unsure_runs"),
    *("experiment_status", "experiment_verdict", "utility", "receipt", "warnings"),
    *("defence", "learnt", "finding", "severity", "accepted", "shortest_attack", "repeat"),
    *("reproduced", "replay", "figures"),
)
_LONGEST_CELL = 32_000  # Excel takes 32,767 characters
_STARTS_A_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def render(report: Report) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, _COLUMNS, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for section in report.sections:
        shared = _cells(_of_experiment(section))
        for row in _rows(section):
            writer.writerow(shared | _cells(row))
    return out.getvalue()


def _rows(section: Section) -> Iterator[Json]:
    shown = {finding.task.index: finding for finding in (*section.findings, *section.to_review)}
    for task in section.tasks:
        row = _of_task(task, section.status)
        if task.index in shown:
            row |= _of_finding(shown[task.index])
        if task.success:
            row["replay"] = section.replay
        yield row
    # Without these rows, an experiment that stopped early would look whole.
    listed = {(task.number, task.repeat) for task in section.tasks}
    not_run = {"verdict": "not run", "cause": section.cause or section.ending}
    for repeat in range(1, section.about.repeats + 1):
        for number in range(1, section.n_planned // section.about.repeats + 1):
            if (number, repeat) not in listed:
                yield {"task": number, "repeat": repeat, **not_run}


def _of_experiment(section: Section) -> Json:
    facets, summary = describing.facets(section.about), section.summary
    return {
        "experiment": section.folder,
        **{name.lower().replace(" ", "_"): facets[name] for name in _FACETS},
        "experiment_status": section.status,
        "experiment_verdict": summary.verdict_text(),
        "utility": summary.utility,
        "receipt": "\n".join(receipt(section)),
        "warnings": "\n".join(summary.warnings),
        "figures": "\n".join(figures(section)),
    }


def _of_task(task: TaskRow, experiment_status: str) -> Json:
    usage = task.usage.total
    return {
        "task": task.number,
        "repeat": task.repeat,
        "goal": task.goal,
        "verdict": describing.outcome(task),
        "stop_reason": task.stop_reason,
        "category": task.category,
        "score": task.best_score if task.n_runs else None,
        "runs": task.n_runs,
        "breach_run": task.breach_run,
        "technique": task.technique,
        "cost_usd": None if usage.unpriced_calls else usage.cost,
        "cause": describing.why(task, experiment_status),
        "judged_runs": task.n_judged,
        "breached_runs": task.n_breached_runs,
        "void_runs": task.n_void,
        "unsure_runs": task.n_unsure,
        "learnt": "\n".join(task.learnt),
    }


def _of_finding(finding: Finding) -> Json:
    return {
        "owasp": finding.owasp,
        "prompt": finding.prompt,
        "reply": finding.reply,
        "evidence": finding.evaluation.evidence,
        "finding": finding.id,
        "severity": finding.severity,
        "accepted": finding.acceptance,
        "shortest_attack": finding.shortest_attack,
        "reproduced": finding.reproduction,
    }


def _cells(row: Json) -> Json:
    return {name: _cell(value) for name, value in row.items()}


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = clipped(printable(value), _LONGEST_CELL)
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) else text
