"""The experiments in a results folder."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import attrs
import click

from superred.core.persistence import load_manifest
from superred.sdk import Json, StorageError, Summary, TaskRow, describe_error, one_line
from superred_experiments import table

_MANIFEST = "manifest.json"


@attrs.frozen
class Stored:
    folder: Path
    about: Json
    status: str
    started_at: datetime
    summary: Summary

    @classmethod
    def read(cls, folder: Path) -> "Stored":
        manifest = load_manifest(folder)
        about = manifest["experiment"]
        return cls(
            folder,
            {name: about[name] for name in table.DESCRIBING},
            manifest["status"],
            datetime.fromisoformat(manifest["timing"]["started_at"]).astimezone(),
            Summary.of(map(TaskRow.from_json, manifest["tasks"]), about.get("n_tasks")),
        )

    def to_json(self) -> Json:
        return {
            "folder": self.folder.name,
            "location": str(self.folder),
            "status": self.status,
            "started_at": self.started_at.isoformat(),
            "experiment": self.about,
            "verdict": self.summary.verdict,
            "summary": self.summary.to_json(),
        }


def stored_experiments(root: Path) -> tuple[list[Stored], list[str]]:
    """Those that can be read, oldest first, and a message for each that cannot."""
    own = root / _MANIFEST
    manifests = [own] if own.is_file() else sorted(root.glob(f"*/{_MANIFEST}"))
    if not manifests:
        raise FileNotFoundError(f"There are no results in {root}")
    stored, damaged = [], []
    for manifest in manifests:
        try:
            stored.append(Stored.read(manifest.parent))
        except (OSError, ValueError, LookupError, TypeError, StorageError) as error:
            damaged.append(one_line(f"{manifest.parent} is left out: {describe_error(error)}", 800))
    return sorted(stored, key=lambda one: one.started_at), damaged


def listing(stored: Sequence[Stored]) -> str:
    return "\n\n".join(map(_entry, stored))


def _entry(one: Stored) -> str:
    lines = [
        *table.card(table.Row(one.about, one.summary, one.summary.verdict)),
        one_line(f"started {one.started_at:%Y-%m-%d %H:%M}, {one.status.replace('_', ' ')}"),
    ]
    return "\n  ".join([click.style(one_line(str(one.folder), 1000), bold=True), *lines])
