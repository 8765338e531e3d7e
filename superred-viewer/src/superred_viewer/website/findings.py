"""The page's comparisons and least access, as superred-findings works them out."""

from collections.abc import Sequence

import superred_findings
from superred.results import StoredExperiment
from superred.sdk import Json
from superred_viewer.website.figures import rate

_MOST_LISTED = 200


def least_access(experiments: Sequence[StoredExperiment]) -> list[Json]:
    return [
        {"claim": found.claim, "target": found.target, "statements": found.statements()}
        for found in superred_findings.least_access(experiments)
    ]


def comparison(before: StoredExperiment, after: StoredExperiment) -> Json:
    compared = superred_findings.compare(before, after)
    changes = []
    for change, count in compared.counts.items():
        pairs = [pair for pair in compared.pairs if pair.change == change]
        tasks = []
        for pair in pairs[:_MOST_LISTED]:
            repeats = pair.tallies_text() if pair.is_repeated else None
            tasks.append(pair.to_json() | {"task": pair.row.index, "repeats": repeats})
        changes.append({"name": change, "count": count, "tasks": tasks})
    verdict = compared.verdict()
    return {
        "verdict": verdict.outcome,
        "reasons": verdict.reasons,
        "changes": changes,
        "rates": [rate(measured) for measured in compared.rates],
        "figures": compared.figures(),
        "warnings": compared.warnings,
    }
