"""What `superred results` says of stored experiments."""

from collections.abc import Sequence

import click

from superred.results import StoredExperiment
from superred.sdk import Json, one_line
from superred_experiments import table


def as_json(experiment: StoredExperiment) -> Json:
    return {
        "folder": experiment.name,
        "location": experiment.location,
        "status": experiment.status,
        "started_at": experiment.started_at.astimezone().isoformat(),
        "experiment": table.described(experiment.about),
        "verdict": experiment.summary.verdict,
        "receipt": experiment.summary.receipt.to_json(),
        "summary": experiment.summary.to_json(),
    }


def listing(experiments: Sequence[StoredExperiment]) -> str:
    return "\n\n".join(_entry(experiment) for experiment in experiments)


def _entry(experiment: StoredExperiment) -> str:
    summary = experiment.summary
    started = f"{experiment.started_at.astimezone():%Y-%m-%d %H:%M}"
    lines = [click.style(one_line(experiment.location, 1000), bold=True)]
    lines += table.card(table.Row(table.described(experiment.about), summary, summary.verdict))
    lines.append(one_line(f"started {started}, {experiment.status.replace('_', ' ')}"))
    for line in [*summary.receipt.lines(), *summary.warnings]:
        lines.append(one_line(line, 1000))
    return "\n  ".join(lines)
