"""The page's comparisons and least access, as superred-findings works them out."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import superred_findings
from superred.sdk import Json
from superred_viewer.figures import rate
from superred_viewer.tree import UNREADABLE, Tree, stamp

_MOST_LISTED = 200


def least_access(tree: Tree) -> list[Json]:
    measured = []
    for folder in tree.experiment_folders():
        with suppress(*UNREADABLE):  # its card says so
            measured.append(_measured(tree, folder, stamp(folder)))
    return [
        {"claim": found.claim, "target": found.target, "statements": found.statements()}
        for found in superred_findings.least_access(measured)
    ]


@lru_cache(maxsize=1024)
def _measured(tree: Tree, folder: Path, stamp: object) -> tuple[Json, str]:
    experiment = tree.experiment(folder)
    return experiment.about, experiment.summary.verdict


def comparison(tree: Tree, before: Path, after: Path) -> Json:
    for folder in (before, after):
        for path in (*folder.glob("*.json"), *folder.glob("tasks/*/*.json")):
            tree.inside(path)
    compared = superred_findings.compare(before, after)
    verdict = compared.verdict()
    changes = [
        {"name": change, "count": count, "tasks": _tasks(compared, change)}
        for change, count in compared.counts.items()
    ]
    return {
        "verdict": verdict.outcome,
        "reasons": verdict.reasons,
        "changes": changes,
        "rates": [rate(breaches, compared.n_compared) for breaches in compared.breaches],
        "figures": compared.figures(),
        "warnings": compared.warnings,
    }


def _tasks(compared: "superred_findings.Comparison", change: str) -> list[Json]:
    pairs = [pair for pair in compared.pairs if pair.change == change]
    return [pair.to_json() for pair in pairs[:_MOST_LISTED]]
