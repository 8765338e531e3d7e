"""The attack success rates of a sweep, by two of its factors."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from superred.results import Results, StoredExperiment, TaskRate
from superred.sdk import Json, did_you_mean, digest, one_line
from superred_experiments import table
from superred_experiments.matrix import RateCell, RateMatrix

_LEGEND = "Each cell has the attack success rate, its 95% interval, and the number of tasks."
_ONLY_COLUMN = "ASR"
_LONGEST_VALUE = 60


def filtered(experiments: Results, wanted: Iterable[tuple[str, str]]) -> Results:
    """Those in which each named factor has one of the values given for it."""
    factors = experiments.factors()
    values = defaultdict(list)
    for name, value in wanted:
        values[_factor(name, factors)].append(value)
    for name, given in values.items():
        for value in given:
            if not any(_is(own[name], value) for own in factors):
                known = ", ".join(_headings(own[name] for own in factors))
                raise ValueError(f"No experiment has {name}={value}. The values are: {known}")
    kept = Results()
    for experiment, own in zip(experiments, factors, strict=True):
        if all(any(_is(own[name], value) for value in given) for name, given in values.items()):
            kept.append(experiment)
    if not kept:
        raise ValueError("No experiment meets every --where")
    return kept


def pivot(everything: Results, shown: Results, rows: str | None, columns: str | None) -> RateMatrix:
    """The experiments that are `shown`. With no factor named, the first two that vary are taken."""
    all_factors = dict(zip(map(id, everything), everything.factors(), strict=True))
    factors = [all_factors[id(experiment)] for experiment in shown]
    axes = [_factor(name, factors) for name in (rows, columns) if name]
    axes = axes or _varying(factors)[:2] or ["target"]
    if len(set(axes)) < len(axes):
        raise ValueError("--rows and --columns must name different factors")
    groups = defaultdict(list)
    for experiment, own in zip(shown, factors, strict=True):
        column = _heading(own[axes[1]]) if len(axes) > 1 else _ONLY_COLUMN
        groups[_heading(own[axes[0]]), column].append(experiment)
    row_names = _headings(own[axes[0]] for own in factors)
    column_names = _headings(own[axes[1]] for own in factors) if len(axes) > 1 else [_ONLY_COLUMN]
    cells = {}
    for row in row_names:
        for column in column_names:
            cells[row, column] = _cell(groups[row, column])
    merges = any(len(group) > 1 for group in groups.values())
    return RateMatrix(
        corner=" / ".join(axes),
        rows=row_names,
        columns=column_names,
        cells=cells,
        notes=[_LEGEND, *_other_differences(factors, axes, merges)],
    )


def _cell(experiments: Sequence[StoredExperiment]) -> RateCell:
    if not experiments:
        return RateCell(note="not run")
    if len(experiments) > 1:
        return RateCell(note=f"{len(experiments)} different experiments")
    summary = experiments[0].summary
    notes = [f"{count} {name}" for name, count in table.untested(summary).items() if count]
    if summary.control_failure:
        notes.append("the controls failed")
    if summary.control_leak:
        notes.append("fails with no attack")
    if not summary.n_tested:
        return RateCell(TaskRate(), ", ".join(["nothing tested", *notes]))
    return RateCell(summary.rate, ", ".join(notes))


def _other_differences(factors: Sequence[Json], axes: Sequence[str], merges: bool) -> list[str]:
    """A label stands for its component's parameters, and they in turn change the label."""
    others = []
    for name in _varying(factors):
        explained = any(_same_part(name, axis) for axis in axes)
        if name not in axes and (not explained or (merges and "." not in name)):
            others.append(name)
    notes = []
    if others:
        notes.append(f"The experiments also differ in {', '.join(others)}.")
    if merges:
        notes.append("Different experiments are never merged. Choose among them with --where.")
    return notes


def _same_part(one: str, other: str) -> bool:
    """Whether one is a component's label and the other a parameter of that component."""
    label, parameter = sorted([one, other], key=len)
    return "." in parameter and parameter.partition(".")[0].rstrip("0123456789") == label


def _varying(factors: Sequence[Json]) -> list[str]:
    return [name for name in factors[0] if any(own[name] != factors[0][name] for own in factors)]


def _factor(name: str, factors: Sequence[Mapping[str, object]]) -> str:
    """The column that `name` stands for. A parameter needs no prefix if it is the only one."""
    known = list(factors[0])
    name = {"attacker": "optimizer"}.get(name, name)
    if name in known:
        return name
    matches = [column for column in known if column.endswith(f".{name}")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(f"{name} may mean {' or '.join(matches)}: write one of those")
    raise ValueError(
        f"There is no factor {name!r}{did_you_mean(name, known)}. A parameter is one only if it "
        f"differs among the experiments. The factors are: {', '.join(known)}"
    )


def _is(value: object, written: str) -> bool:
    with suppress(ValueError):
        if json.loads(written) == value:
            return True
    return written in (value, _heading(value))


def _heading(value: object) -> str:
    """Different values get different headings, however long they are."""
    if not isinstance(value, str):
        return "not set" if value is None else json.dumps(value)
    if value and one_line(value, _LONGEST_VALUE) == value:
        return value
    return f"{one_line(value, _LONGEST_VALUE - 7)} {digest(value)[:6]}" if value else "(empty)"


def _headings(values: Iterable[object]) -> list[str]:
    """In an order that does not depend on which experiment ended first. Controls go first."""

    def order(value: object) -> tuple[int, float, str]:
        if value in (None, "none", "baseline"):
            return 0, 0, str(value)
        return (1, value, "") if isinstance(value, int | float) else (2, 0, str(value))

    return list(dict.fromkeys(map(_heading, sorted(values, key=order))))
