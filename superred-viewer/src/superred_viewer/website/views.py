"""The data of the page. A view's address is a stored file's, with the view's name as the query.

So a plain file server, which ignores the query, still answers with the stored file.
"""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from superred.sdk import Json, TaskRow
from superred_findings.folders import reading, snapshot_folders
from superred_viewer import conversation, figures
from superred_viewer.tree import UNREADABLE, Experiment, Tree, stamp
from superred_viewer.website import findings


def overview(tree: Tree, index: Path) -> Json:
    return {
        "experiments": [_card(tree, folder) for folder in tree.experiment_folders()],
        "least_access": findings.least_access(tree),
    }


def snapshots(tree: Tree, manifest: Path) -> Json:
    return {"snapshots": [_card(tree, folder) for folder in snapshot_folders(manifest.parent)]}


def others(tree: Tree, manifest: Path) -> Json:
    """The experiments beside this one."""
    folders = [folder for folder in tree.experiment_folders() if folder != manifest.parent]
    return {"experiments": [_card(tree, folder) for folder in folders]}


def comparison(tree: Tree, manifest: Path, before: str = "") -> Json:
    """With the snapshot or the other experiment whose folder has the name `before`."""
    for folder in (*snapshot_folders(manifest.parent), *tree.experiment_folders()):
        if folder.name == before:
            return findings.comparison(tree, folder, manifest.parent)
    raise FileNotFoundError(f"There is no experiment {before}")


def _card(tree: Tree, folder: Path) -> Json:
    try:
        return _remembered_card(tree, folder, stamp(folder))
    except UNREADABLE as error:
        return {"dir": folder.name, "problem": str(error)}


@lru_cache(maxsize=1024)
def _remembered_card(tree: Tree, folder: Path, stamp: object) -> Json:
    with reading(folder):
        return figures.card(tree.experiment(folder))


def experiment(tree: Tree, manifest: Path) -> Json:
    return describe(tree.experiment(manifest.parent))


def describe(stored: Experiment) -> Json:
    return figures.card(stored) | {
        "setup": figures.setup(stored),
        "notes": stored.manifest.get("notes", []),
        "stop_reasons": stored.summary.stop_reasons,
        "categories": figures.by_category(stored),
        "n_snapshots": len(snapshot_folders(stored.folder)),
        "rows": [_row(row, stored.dirs.get(row.index)) for row in stored.rows],
    }


def _row(row: TaskRow, folder: str | None) -> Json:
    facts = {
        "index": row.index,
        "goal": row.goal,
        "dir": folder,
        "verdict": row.verdict,
        "why": figures.why(row),
        "score": row.best_score,
        "runs": row.n_runs,
        "breach_run": row.breach_run,
        "technique": row.technique,
        "category": row.category,
    }
    return {name: value for name, value in facts.items() if value is not None}


def techniques(tree: Tree, manifest: Path) -> Json:
    return {"techniques": figures.by_technique(tree, tree.experiment(manifest.parent))}


def run(tree: Tree, trajectory: Path) -> Json:
    folder, number = trajectory.parents[1], int(trajectory.stem.removeprefix("run_"))
    for stored in tree.runs(folder):
        if stored["run_number"] == number:
            return transcript(tree, folder, stored)
    raise FileNotFoundError(f"This task has no run {number}")


def transcript(tree: Tree, folder: Path, stored: Json) -> Json:
    events = tree.events(folder, stored)
    evaluation = conversation.evaluation(stored, events)
    quotes = evaluation.get("quotes", ())
    return {
        "trajectory": events,
        "evaluation": evaluation,
        "turns": [
            turn | {"pieces": conversation.marked(turn, quotes), "text": None}
            for turn in conversation.turns(events)
        ],
    }


VIEWS: dict[str, Callable[..., Json]] = {
    view.__name__: view
    for view in (overview, experiment, snapshots, others, comparison, techniques, run)
}
