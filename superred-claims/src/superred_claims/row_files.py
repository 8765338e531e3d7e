"""Reads a table other than goals, such as labelled replies, in every form that a goal file has."""

from pathlib import Path

from superred_claims.goal_files import read_records
from superred_claims.goal_rows import GoalFileError, NoGoalColumnError, column_name, fields_of


def read_rows(path: Path, column: str) -> dict[str, dict[str, str]]:
    """The rows of a CSV, JSON Lines, JSON or YAML file, each under its place, such as "line 2".

    The header of a table is the row that names `column`. Cells are text, and their names are in
    lower-case letters and digits. A file that cannot be read gives a `ValueError` that says why.
    """
    rows = {}
    try:
        for place, content in read_records(path, frozenset({column_name(column)})):
            fields = fields_of(place, content)
            if not fields:
                continue
            if isinstance(fields, str):
                raise ValueError(f"{path}: {place} has no columns. Save it as .csv or .jsonl.")
            rows[place] = {column_name(name): cell for name, cell in fields.items()}
    except NoGoalColumnError as error:
        raise ValueError(f"{path}: has no column {column} (found: {error.columns})") from None
    except GoalFileError as error:
        raise ValueError(f"{path}: {error}") from None
    return rows
