"""A row for each task."""

import csv
import io

from superred.sdk import Json, printable
from superred_viewer.reports.content import clipped

_FACETS = ("Target", "Claim", "Attacker", "Scope", "Attacker model")
_OF_TASK = (
    "goal",
    "verdict",
    "stop_reason",
    "category",
    "score",
    "runs",
    "breach_run",
    "technique",
)
_OF_FINDING = ("owasp", "prompt", "reply", "evidence")
_HEADER = (
    *("experiment", *(name.lower().replace(" ", "_") for name in _FACETS)),
    *("task", *_OF_TASK, "cost_usd", "cause", *_OF_FINDING),
)
_LONGEST_CELL = 32_000  # Excel takes 32,767 characters


def render(report: Json) -> str:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(_HEADER)
    for experiment in report["experiments"]:
        lead = [experiment["dir"], *(experiment["facets"][name] for name in _FACETS)]
        findings = {finding["index"]: finding for finding in experiment["findings"]}
        for task in (*experiment["tasks"], *_not_run(experiment)):
            finding = findings.get(task["index"], {})
            cells = [*lead, task["index"], *map(task.get, (*_OF_TASK, "cost", "why"))]
            writer.writerow(map(_cell, [*cells, *map(finding.get, _OF_FINDING)]))
    return out.getvalue()


def _not_run(experiment: Json) -> list[Json]:
    """Without these rows, an experiment that stopped early would look whole."""
    missing = set(range(1, experiment["n_tasks"] + 1)) - {t["index"] for t in experiment["tasks"]}
    return [{"index": n, "verdict": "not run", "why": experiment["cause"]} for n in sorted(missing)]


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = clipped(printable(value), _LONGEST_CELL)
    is_formula = text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    return f"'{text}" if is_formula else text
