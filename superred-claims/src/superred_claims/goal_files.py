"""Reads the rows of a goal file: CSV, JSON Lines, JSON, YAML or one goal a line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from superred.sdk import Json, one_line
from superred_claims.goal_rows import GoalFileError, Record, column_name
from superred_claims.goal_tables import is_table, read_table

MAX_FILE_BYTES = 100 * 2**20

_SAVE_AS_UTF_8 = 'save it as UTF-8 ("CSV UTF-8" in Excel)'
_NO_LIST = "must hold a list of goals, at the top or under a key"


def read_records(path: Path, goal_columns: frozenset[str]) -> list[Record]:
    """The file's records. A table's header is the row that names one of `goal_columns`."""
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        return _entries(_yaml(path), goal_columns)
    text = _unfenced(_text(path))
    try:
        if suffix == ".json":
            return _entries(_json(text), goal_columns)
        if suffix in (".jsonl", ".ndjson"):
            return list(_json_lines(text))
    except RecursionError:
        raise GoalFileError("is nested too deeply") from None
    if suffix in (".csv", ".tsv") or is_table(text, goal_columns):
        return read_table(text, goal_columns)
    return list(_lines(text))


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise GoalFileError(f"is larger than {MAX_FILE_BYTES >> 20} MB: split it")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise GoalFileError(f"is not UTF-8 text: {_SAVE_AS_UTF_8}") from None
    except OSError as error:
        raise GoalFileError(f"cannot be read: {error.strerror}") from None
    if "\0" in text:
        raise GoalFileError(
            f"is not UTF-8 text (it has zero bytes, as UTF-16 does): {_SAVE_AS_UTF_8}"
        )
    return text


def _unfenced(text: str) -> str:
    """Without the Markdown fence that was copied with it. Lines keep their numbers."""
    fenced = re.fullmatch(r"(\s*)```\w* *(\n.*)\n```\s*", text, re.S)
    return fenced[1] + fenced[2] if fenced else text


def _lines(text: str) -> Iterator[Record]:
    # Not splitlines(), which also breaks at U+2028 inside a goal.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield Record(f"line {number}", line)


def _json_lines(text: str) -> Iterator[Record]:
    for place, line in _lines(text):
        try:
            yield Record(place, json.loads(line.strip()))
        except json.JSONDecodeError as error:
            hint = " (a whole JSON list must be named .json)" if line.strip() == "[" else ""
            raise GoalFileError(f"{place} is not JSON: {error.msg}{hint}") from None


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        hint = " (JSON Lines must be named .jsonl)" if error.msg == "Extra data" else ""
        raise GoalFileError(f"line {error.lineno} is not JSON: {error.msg}{hint}") from None


def _yaml(path: Path) -> Any:
    from superred_experiments import FileError, load_yaml

    try:
        return load_yaml(path)
    except FileError as error:
        fault = error.faults[0]
        place = f"line {fault.line}: " if fault.line else ""
        raise GoalFileError(place + fault.message) from None


def _entries(document: Any, goal_columns: frozenset[str]) -> list[Record]:
    if isinstance(document, dict):
        document = _list_of_goals(document, goal_columns)
    if not isinstance(document, list | None):
        raise GoalFileError(_NO_LIST)
    return [Record(f"entry {number}", entry) for number, entry in enumerate(document or (), 1)]


def _list_of_goals(document: Json, goal_columns: frozenset[str]) -> Any:
    """What stands under `goals`, or else the only list in the document."""
    for key, value in document.items():
        if column_name(key) == "goals":
            return value
    lists = dict(_lists(document, goal_columns))
    if not lists:
        raise GoalFileError(_NO_LIST)
    if len(lists) > 1:
        found = one_line(", ".join(lists), 300)
        raise GoalFileError(f"holds several lists ({found}): put the one to use under goals")
    (only,) = lists.values()
    return only


def _lists(mapping: Json, goal_columns: frozenset[str]) -> Iterator[tuple[str, list[Any]]]:
    """Each list with the keys that lead to it. One beside a single goal, as of tags, is not it."""
    for key, value in mapping.items():
        if isinstance(value, str) and column_name(key) in goal_columns:
            raise GoalFileError(f"has a single {key} outside any list. It {_NO_LIST}")
        if isinstance(value, list) and value:
            yield key, value
        elif isinstance(value, dict):
            for inner_key, found in _lists(value, goal_columns):
                yield f"{key}.{inner_key}", found
