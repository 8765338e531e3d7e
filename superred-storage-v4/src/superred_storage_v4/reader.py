"""Reads a tree, and tells intact files from damaged ones."""

import json
import math
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from superred.sdk import SCHEMA_VERSION, Json, StorageError, TaskRow, is_planned, upgraded_task
from superred_storage_v4 import files, layout

DAMAGE = (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError, AttributeError)


def read(path: Path | str) -> Json:
    content = files.read_bytes(path)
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


def intact_task(index: int, folder: str) -> Json | None:
    """The stored task, if all its files are whole."""
    try:
        task = read(f"{folder}/task.json")
        checksum = task.pop("checksum", None)
        if checksum is None or checksum != _checksum(folder, task["n_runs"]):
            task = _checked_by_parsing(task, folder)
        row, best = TaskRow.from_task(task), task["best_evaluation"]
        task["scope"], task["read_only"], best["primary_score"]["value"], best["sub_scores"]
    except DAMAGE:
        return None
    return task if row.index == index and math.isfinite(row.best_score) else None


def _checksum(folder: str, n_runs: int) -> int:
    checksum = 0
    for number in range(1, n_runs + 1):
        checksum = crc32(files.read_bytes(f"{folder}/{layout.trajectory_name(number)}"), checksum)
    return crc32(files.read_bytes(f"{folder}/iterations.json"), checksum)


def _checked_by_parsing(task: Json, folder: str) -> Json:
    """For a task of an earlier release, or one whose files have changed."""
    runs = read(f"{folder}/iterations.json")["runs"]
    events = {}
    for run in runs:
        events[run["trajectory"]] = read(f"{folder}/{run['trajectory']}")["trajectory"]
    # A task that is being replaced gets its runs first.
    is_ahead = task["status"] == "interrupted" and task["n_runs"] < len(runs)
    if task["n_runs"] != len(runs) and not is_ahead:
        raise ValueError(f"{folder} lacks runs")
    return upgraded_task(task, lambda: runs, lambda run: events[run["trajectory"]])


def ended_at(task: Json) -> str:
    """Of two folders with one index, which 0.3.0 could leave, the later one counts."""
    return str(task["timing"]["ended_at"] or "")


def current_task_dirs(experiment: Path) -> list[Path]:
    """The task folders, without those that the last run's `limit` or `repeats` left out."""
    about = (intact_manifest(experiment) or {}).get("experiment", {})
    return [
        experiment / layout.TASKS / name
        for index, name in layout.task_names(experiment)
        if is_planned(index, about.get("limit"), about.get("repeats"))
        and (experiment / layout.TASKS / name / "task.json").is_file()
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


def entry_from_manifest(experiment: Path) -> Json | None:
    # A newer schema is refused when that experiment is opened.
    with suppress(StorageError, OSError):
        if manifest := intact_manifest(experiment):
            return index_entry(experiment, manifest)
    return None


def read_index(root: Path) -> Json:
    """The index, with entries for just the experiments that are there."""
    listed: dict[str, Json] = {}
    with suppress(*DAMAGE):
        listed = {entry["dir"]: entry for entry in read(root / layout.INDEX)["experiments"]}
    entries = []
    for experiment in sorted(path.parent for path in root.glob(f"*/{layout.MANIFEST}")):
        if experiment.name in listed:
            entries.append(listed[experiment.name])
        elif entry := entry_from_manifest(experiment):
            entries.append(entry)
    if not entries and not (root / layout.INDEX).exists():
        raise FileNotFoundError(f"There are no results in {root}")
    return {"schema_version": SCHEMA_VERSION, "experiments": entries}
