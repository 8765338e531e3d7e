"""Reads a tree, and tells intact files from damaged ones."""

import json
import math
from contextlib import suppress
from pathlib import Path

from superred.sdk import SCHEMA_VERSION, Json, StorageError, TaskRow, upgraded_task
from superred_storage_v4 import layout

DAMAGE = (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError, AttributeError)


def read(path: Path | str) -> Json:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - thousands are read, and Path is slow
        content = file.read()
    try:
        document = json.loads(content)
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if not isinstance(document, dict):
        raise ValueError(f"{path} is damaged: it holds no JSON object")
    version = document.get("schema_version")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise StorageError(
            f"{path} has schema version {version}, and this superred reads up to "
            f"{SCHEMA_VERSION}. Upgrade superred, or choose another results folder."
        )
    return document


def refuse_newer(*paths: Path) -> None:
    for path in paths:
        with suppress(*DAMAGE):
            read(path)


def intact_manifest(experiment: Path) -> Json | None:
    try:
        manifest = read(experiment / layout.MANIFEST)
        index_entry(experiment, manifest)
        for row in manifest["tasks"]:
            row["index"], row["status"]
    except DAMAGE:
        return None
    return manifest


def intact_task(index: int, folder: Path) -> Json | None:
    """The stored task, if all its files are whole."""
    try:
        task = read(f"{folder}/task.json")
        runs = read(f"{folder}/iterations.json")["runs"]
        events = {run["trajectory"]: read(f"{folder}/{run['trajectory']}") for run in runs}
        task = upgraded_task(
            task, lambda: runs, lambda run: events[run["trajectory"]]["trajectory"]
        )
        row, best = TaskRow.from_task(task), task["best_evaluation"]
        task["scope"], task["read_only"], best["primary_score"]["value"], best["sub_scores"]
        if not all("trajectory" in document for document in events.values()):
            return None
    except DAMAGE:
        return None
    # A task that is being replaced gets its runs first.
    whole = row.n_runs == len(runs) or (row.status == "interrupted" and row.n_runs < len(runs))
    return task if whole and row.index == index and math.isfinite(row.best_score) else None


def ended_at(task: Json) -> str:
    """Of two folders with one index, which 0.3.0 could leave, the later one counts."""
    return str(task["timing"]["ended_at"] or "")


def current_task_dirs(experiment: Path) -> list[Path]:
    """The task folders, without those that the last run's `limit` left out."""
    limit = (intact_manifest(experiment) or {}).get("experiment", {}).get("limit") or math.inf
    return [
        folder
        for index, folder in layout.task_dirs(experiment)
        if index <= limit and (folder / "task.json").is_file()
    ]


def index_entry(experiment: Path, manifest: Json) -> Json:
    about = manifest["experiment"]
    return {
        "dir": experiment.name,
        "slug": about["slug"],
        "hash": about["hash"],
        "status": manifest["status"],
        "experiment": about,
        "summary": manifest.get("summary"),
        "completed_at": (manifest.get("timing") or {}).get("completed_at"),
    }


def read_index(root: Path) -> Json:
    """The index, with entries for just the experiments that are there."""
    listed: dict[str, Json] = {}
    with suppress(*DAMAGE):
        listed = {entry["dir"]: entry for entry in read(root / layout.INDEX)["experiments"]}
    entries = []
    for experiment in sorted(path.parent for path in root.glob(f"*/{layout.MANIFEST}")):
        if experiment.name in listed:
            entries.append(listed[experiment.name])
            continue
        with suppress(StorageError):  # a newer schema is refused when that experiment is opened
            if manifest := intact_manifest(experiment):
                entries.append(index_entry(experiment, manifest))
    if not entries and not (root / layout.INDEX).exists():
        raise FileNotFoundError(f"There are no results in {root}")
    return {"schema_version": SCHEMA_VERSION, "experiments": entries}
