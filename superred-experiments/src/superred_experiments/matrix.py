"""A matrix of rates with their intervals, as Markdown, CSV or LaTeX."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence

import attrs
import click

from superred.results import TaskRate
from superred.sdk import Json, one_line, printable

_FORMULA = re.compile(r"\s*[=+@-]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: "{" + sign + "}" for sign in "[]*"}  # after \\ they would be its arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


@attrs.frozen
class RateCell:
    """A rate, and what the reader must know about it. Without a rate, `note` says why."""

    rate: TaskRate = TaskRate()
    note: str = ""

    def __str__(self) -> str:
        interval = self.rate.interval()
        if interval is None:
            return self.note
        low, high = (f"{100 * end:.0f}" for end in interval)
        text = f"{_percent(self.rate.value or 0.0)} ({low} to {high}), n={self.rate.n_tasks}"
        return f"{text}; {self.note}" if self.note else text

    def to_json(self) -> Json:
        low, high = self.rate.interval() or (None, None)
        tasks = self.rate.n_tasks
        return {"rate": self.rate.value, "low": low, "high": high, "n": tasks, "note": self.note}


@attrs.frozen(kw_only=True)
class RateMatrix:
    """`cells` are keyed by row and column. `notes` are sentences that say how to read them."""

    corner: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Mapping[tuple[str, str], RateCell]
    notes: Sequence[str] = ()

    def markdown(self) -> str:
        header, *body = ([_in_markdown(text) for text in row] for row in self._texts())
        widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
        lines = []
        for row in [header, ["-" * width for width in widths], *body]:
            lines.append(f"| {' | '.join(map(str.ljust, row, widths))} |")
        return "\n".join([*lines, "", *map(_in_markdown, self.notes)])

    def latex(self) -> str:
        """A `tabular` that needs no package. The notes are comments, for the caption."""
        header, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in self._texts())
        notes = [f"% {_in_latex(note)}" for note in self.notes]
        begin = r"\begin{tabular}{l" + "r" * len(self.columns) + "}"
        rule = r"\hline"
        return "\n".join([*notes, begin, rule, header, rule, *body, rule, r"\end{tabular}"])

    def csv(self) -> str:
        """Each column becomes five: the rate, both ends of its interval, n and the note."""
        header = [self.corner]
        for column in self.columns:
            header += [column, *(f"{column} {part}" for part in ("low", "high", "n", "note"))]
        rows: list[list[object]] = [[*header]]
        for row in self.rows:
            rows.append([row])
            for column in self.columns:
                rows[-1] += self.cells[row, column].to_json().values()
        return spreadsheet(rows).rstrip("\n")

    def to_json(self) -> Json:
        cells = []
        for row in self.rows:
            for column in self.columns:
                cells.append({"row": row, "column": column, **self.cells[row, column].to_json()})
        return {"cells": cells, "notes": list(self.notes)}

    def echo(self, form: str | None) -> None:
        """Print it as markdown, csv, latex or json. CSV's notes go to standard error."""
        if form == "json":
            click.echo(json.dumps(self.to_json(), indent=2))
        elif form == "csv":
            click.echo(self.csv())
            click.echo("\n".join(one_line(note, 2000) for note in self.notes), err=True)
        else:
            click.echo(self.latex() if form == "latex" else self.markdown())

    def _texts(self) -> list[list[str]]:
        texts = [[self.corner, *self.columns]]
        for row in self.rows:
            texts.append([row, *(str(self.cells[row, column]) for column in self.columns)])
        return texts


def spreadsheet(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no text is taken for a formula, or for a command by a terminal."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    for row in rows:
        writer.writerow(_in_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row)
    return output.getvalue()


def _in_spreadsheet(text: str) -> str:
    text = printable(text.replace("\r\n", "\n"))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _in_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text, 2000))


def _in_latex(text: str) -> str:
    return one_line(text, 2000).translate(_LATEX)


def _percent(share: float) -> str:
    """Rounding never turns a breach into none, or a hold into none."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
