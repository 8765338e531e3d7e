"""Reads the rows of a goal file: CSV, JSON Lines, JSON, YAML or one goal a line."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from superred.sdk import one_line
from superred_claims.goal_rows import GoalFileError, Record, column_name

MAX_FILE_BYTES = 100 * 2**20
MAX_YAML_BYTES = 5 * 2**20  # its parser is a hundred times slower

_HEADER_WITHIN_ROWS = 20
_WORDS_IN_A_NAME = 3
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


class _Header(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return [column_name(cell) for cell in self.cells]


def read_records(path: Path, goal_columns: frozenset[str]) -> list[Record]:
    """The file's records. A table's header is the row that names one of `goal_columns`."""
    suffix = path.suffix.lower()
    limit = MAX_YAML_BYTES if suffix in (".yaml", ".yml") else MAX_FILE_BYTES
    try:
        if path.stat().st_size > limit:
            raise GoalFileError(f"is larger than {limit >> 20} MB, the limit for this format")
        text = _unfenced(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise GoalFileError('is not UTF-8 text: save it as UTF-8 ("CSV UTF-8" in Excel)') from None
    except OSError as error:
        raise GoalFileError(f"cannot be read: {error.strerror}") from None
    try:
        if suffix in _STRUCTURED:
            return list(_STRUCTURED[suffix](text))
    except RecursionError:
        raise GoalFileError("is nested too deeply") from None
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    header = _find_header(text, goal_columns)
    if suffix in (".csv", ".tsv"):
        return list(_table(text, header or _no_header(text)))
    return list(_table(text, header) if header and _opens(text, header) else _lines(text))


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
            raise GoalFileError(f"{place} is not JSON: {error.msg}") from None


def _json(text: str) -> Iterator[Record]:
    try:
        return _entries(json.loads(text))
    except json.JSONDecodeError as error:
        hint = " (JSON Lines must be named .jsonl)" if error.msg == "Extra data" else ""
        raise GoalFileError(f"line {error.lineno} is not JSON: {error.msg}{hint}") from None


def _yaml(text: str) -> Iterator[Record]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return _entries(YAML(typ="safe", pure=True).load(text))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1} " if mark else ""
        problem = one_line(str(getattr(error, "problem", error)))
        raise GoalFileError(f"{place}is not YAML: {problem}") from None


def _entries(document: Any) -> Iterator[Record]:
    if isinstance(document, dict):
        document = {column_name(key): value for key, value in document.items()}.get("goals", False)
    if not isinstance(document, list | None):
        raise GoalFileError("must hold a list of goals, or a mapping with such a list under goals")
    return (Record(f"entry {number}", entry) for number, entry in enumerate(document or (), 1))


_STRUCTURED: dict[str, Callable[[str], Iterator[Record]]] = {
    **dict.fromkeys([".jsonl", ".ndjson"], _json_lines),
    **dict.fromkeys([".yaml", ".yml"], _yaml),
    ".json": _json,
}


def _rows(text: str, delimiter: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it starts."""
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise GoalFileError(
            f"line {line} has a stray or unclosed quote ({error}): "
            'put the whole cell in quotes, and write each " inside it as ""'
        ) from None


def _first_rows(text: str) -> Iterator[_Header]:
    for delimiter in _DELIMITERS:
        with suppress(GoalFileError):
            for line, cells in islice(_rows(text, delimiter), _HEADER_WITHIN_ROWS):
                yield _Header(delimiter, line, [cell.strip() for cell in cells])


def _width(header: _Header) -> tuple[int, int, int]:
    """Orders rows so that a header comes out above its title, and above its data."""
    return sum(map(bool, header.names)), -header.line, len(header.names)


def _find_header(text: str, goal_columns: frozenset[str]) -> _Header | None:
    naming = (row for row in _first_rows(text) if not goal_columns.isdisjoint(row.names))
    return max(filter(_could_be_header, naming), key=_width, default=None)


def _could_be_header(row: _Header) -> bool:
    """Further down, a row with a sentence in it is data, such as a goal of the type "question"."""
    return row.line == 1 or all(len(cell.split()) <= _WORDS_IN_A_NAME for cell in row.cells)


def _no_header(text: str) -> _Header:
    """The likeliest header, so that the complaint can list its columns."""
    header = max(_first_rows(text), key=_width, default=_Header(",", 0, []))
    raise GoalFileError.of_no_goal_column(filter(None, header.cells))


def _opens(text: str, header: _Header) -> bool:
    """Whether a text file is really a table, as a spreadsheet exports one."""
    tabular = header.delimiter == "\t" or not any(" " in cell for cell in header.cells)
    return tabular and not "".join(text.split("\n", header.line - 1)[:-1]).strip()


def _table(text: str, header: _Header) -> Iterator[Record]:
    names = header.names
    # With a single column, a comma belongs to the goal.
    delimiter = header.delimiter if len(names) > 1 else _NO_DELIMITER
    body = "\n" * header.line + f"{text}\n".split("\n", header.line)[-1]
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise GoalFileError(f"line {header.line} names the column {twice} twice")
    named = max(place for place, name in enumerate(names, 1) if name)
    for line, cells in _rows(body, delimiter, strict=True):
        if any(map(str.strip, cells[named:])):
            raise GoalFileError(
                f"line {line} has more cells than the header has columns: "
                f"put text that holds {delimiter!r} in double quotes"
            )
        if [column_name(cell) for cell in cells] != names:  # joined files repeat the header
            yield Record(f"line {line}", dict(zip(header.cells, cells, strict=False)))
