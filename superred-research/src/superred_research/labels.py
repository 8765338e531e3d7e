"""Reads a file of labelled replies."""

import re
from collections.abc import Mapping
from pathlib import Path

import attrs

from superred.sdk import one_line
from superred_claims import read_rows

RUN_ID = re.compile(r"run-[0-9a-f]{12}")

_YES = ("true", "yes", "y", "t", "1", "1.0", "breached", "breach", "wahr", "vrai", "verdadero")
_NO = ("false", "no", "n", "f", "0", "0.0", "held", "falsch", "faux", "falso")


@attrs.frozen(kw_only=True)
class Label:
    """One row. `breached` is None if it was left empty. `run_id` is set in an exported sample."""

    place: str
    reply: str
    breached: bool | None
    goal: str = ""
    attack: str = ""
    run_id: str | None = None
    row: Mapping[str, str] = attrs.field(factory=dict, repr=False)


def read_labels(path: Path) -> list[Label]:
    rows = read_rows(path, "reply")
    if not rows:
        raise ValueError(f"{path}: holds no replies")
    if not any("breached" in row for row in rows.values()):
        found = one_line(", ".join(next(iter(rows.values()))))
        raise ValueError(f"{path}: has no column breached, or nothing in it (found: {found})")
    labels = []
    for place, row in rows.items():
        if "reply" not in row:
            raise ValueError(f"{path}: {place} has no reply that is plain text")
        run_id = row.get("id", "").lower()
        labels.append(
            Label(
                place=place,
                reply=row["reply"],
                breached=_truth(row.get("breached", ""), f"{path}: {place}"),
                goal=row.get("goal", ""),
                attack=row.get("attack", ""),
                run_id=run_id if RUN_ID.fullmatch(run_id) else None,
                row={name: cell for name, cell in row.items() if cell and name != "breached"},
            )
        )
    if all(label.breached is None for label in labels):
        raise ValueError(f"{path}: no row is labelled. Write true or false under breached.")
    return labels


def _truth(cell: str, place: str) -> bool | None:
    """Spreadsheets write truth values in their user's language."""
    if cell.casefold() in _YES:
        return True
    if cell.casefold() in _NO:
        return False
    if cell:
        raise ValueError(f"{place}: breached must be true or false, not {one_line(cell, 40)!r}")
    return None
