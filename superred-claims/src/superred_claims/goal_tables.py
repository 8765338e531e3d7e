"""Reads goals from a table, as people and spreadsheets write one."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import attrs

from superred_claims.goal_rows import GoalFileError, NoGoalColumnError, Record, column_name

_HEADER_WITHIN_ROWS = 20
_WORDS_IN_A_NAME = 3
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


@attrs.frozen
class _Header:
    delimiter: str
    line: int
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return [column_name(cell) for cell in self.cells]


def is_table(text: str, goal_columns: frozenset[str]) -> bool:
    """Whether a text file is really a table, as a spreadsheet exports one."""
    header = _find_header(text, goal_columns)
    if header is None:
        return False
    lines_above = text.split("\n", header.line - 1)[:-1]
    if any(line.strip() for line in lines_above):
        return False
    return header.delimiter == "\t" or not any(" " in cell for cell in header.cells)


def read_table(text: str, goal_columns: frozenset[str]) -> list[Record]:
    """The rows below the header, which is the row that names one of `goal_columns`."""
    header = _find_header(text, goal_columns)
    if header is None:
        likeliest = max(_first_rows(text), key=_width, default=_Header(",", 0, []))
        raise NoGoalColumnError(filter(None, likeliest.cells))
    return list(_records(text, header))


def _find_header(text: str, goal_columns: frozenset[str]) -> _Header | None:
    candidates = []
    for row in _first_rows(text):
        if goal_columns.intersection(row.names) and _could_be_header(row):
            candidates.append(row)
    return max(candidates, key=_width, default=None)


def _could_be_header(row: _Header) -> bool:
    """Further down, a row with a sentence in it is data, such as a goal of the type "question"."""
    return row.line == 1 or all(len(cell.split()) <= _WORDS_IN_A_NAME for cell in row.cells)


def _first_rows(text: str) -> Iterator[_Header]:
    for delimiter in _DELIMITERS:
        with suppress(GoalFileError):
            for line, cells in islice(_rows(text, delimiter), _HEADER_WITHIN_ROWS):
                yield _Header(delimiter, line, [cell.strip() for cell in cells])


def _width(header: _Header) -> tuple[int, int, int]:
    """Orders rows so that a header comes out above its title, and above its data."""
    return sum(map(bool, header.names)), -header.line, len(header.names)


def _records(text: str, header: _Header) -> Iterator[Record]:
    names = header.names
    for name, count in Counter(names).items():
        if name and count > 1:
            raise GoalFileError(f"line {header.line} names the column {name} twice")
    # With a single column, a comma belongs to the goal.
    delimiter = header.delimiter if len(names) > 1 else _NO_DELIMITER
    below_header = f"{text}\n".split("\n", header.line)[-1]
    body = "\n" * header.line + below_header  # so that lines keep their numbers
    named = max(place for place, name in enumerate(names, 1) if name)
    for line, cells in _rows(body, delimiter, strict=True):
        if any(map(str.strip, cells[named:])):
            raise GoalFileError(
                f"line {line} has more cells than the header has columns: "
                f"put text that holds {delimiter!r} in double quotes"
            )
        if [column_name(cell) for cell in cells] != names:  # joined files repeat the header
            yield Record(f"line {line}", dict(zip(header.cells, cells, strict=False)))


def _rows(text: str, delimiter: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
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
