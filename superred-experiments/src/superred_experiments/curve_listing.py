"""What `superred curve` says of stored experiments."""

import math
from collections.abc import Sequence

import attrs
import click

from superred.results import Curve, CurvePoint, Measure, StoredExperiment, UnknownCostError, curve
from superred.sdk import Json, counted, one_line
from superred_experiments import table

_TITLES = {
    "runs": "runs",
    "target_calls": "target calls",
    "cost": "dollars",
    "attacker_cost": "attacker's dollars",
}
_CUT_OFF = (
    "Cut off: these were stopped by a limit before they had used that budget.\n"
    "The ASR counts them as held, and the interval's upper end as breached."
)


@attrs.frozen
class ExperimentCurve:
    """An experiment with its curve, or else with the reason why it has none."""

    experiment: StoredExperiment
    curve: Curve | None
    why_none: str | None = None


def curves_of(experiments: Sequence[StoredExperiment], by: Measure) -> list[ExperimentCurve]:
    curves = []
    for experiment in experiments:
        if not experiment.summary.n_tested:
            curves.append(ExperimentCurve(experiment, None, "No task was breached or held"))
            continue
        try:
            curves.append(ExperimentCurve(experiment, curve(experiment, by)))
        except UnknownCostError as error:
            curves.append(ExperimentCurve(experiment, None, str(error)))
    return curves


def as_json(one: ExperimentCurve, budgets: Sequence[float]) -> Json:
    points = []
    if one.curve:
        points = [one.curve.at(budget) for budget in budgets] or one.curve.points
    summary = one.experiment.summary
    return {
        "folder": one.experiment.name,
        "experiment": table.described(one.experiment.about),
        "points": [attrs.asdict(point) for point in points],
        "n_untested": summary.n_tasks + summary.n_pending - summary.n_tested,
        "why_none": one.why_none,
    }


def as_text(curves: Sequence[ExperimentCurve], by: Measure, budgets: Sequence[float]) -> str:
    budgets = budgets or _round_budgets([one.curve for one in curves if one.curve])
    labels = table.distinguishing([table.described(one.experiment.about) for one in curves])
    parts, any_cut_off = [], False
    for one, label in zip(curves, labels, strict=True):
        name = one.experiment.name
        if label:
            name = f"{label} ({one.experiment.about.hash})"
        lines = [click.style(one_line(name, 300), bold=True)]
        if one.curve is None:
            lines.append(one_line(str(one.why_none), 300))
        else:
            points = [one.curve.at(budget) for budget in budgets]
            any_cut_off |= any(point.n_cut_off for point in points)
            lines += _table(points, _TITLES[by])
            if one.curve.n_untested:
                untested = counted(one.curve.n_untested, one.experiment.summary.unit)
                lines.append(f"Left out: {untested} without a verdict")
        parts.append("\n  ".join(lines))
    if any_cut_off:
        parts.append(_CUT_OFF)
    return "\n\n".join(parts)


def _round_budgets(curves: Sequence[Curve]) -> list[float]:
    """1, 2, 5, 10 and so on, from the first breach to the most that any task took."""
    steps = [point.budget for one in curves for point in one.points]
    most = max(steps, default=0)
    if not most:
        return [most]
    least = max(min(step for step in steps if step), most / 1000)
    budgets = []
    for power in range(math.floor(math.log10(least)), math.ceil(math.log10(most))):
        for digit in (1, 2, 5):
            budget = float(f"{digit}e{power}")
            if budget < most:
                budgets.append(budget)
    return [*budgets, most]


def _table(points: Sequence[CurvePoint], title: str) -> list[str]:
    columns = {
        title: [f"{point.budget:g}" for point in points],
        "ASR": [f"{point.asr:.1%}" for point in points],
        "95% interval": ["{:.1%} to {:.1%}".format(*point.interval) for point in points],
        "breached": [f"{point.n_breached}/{point.n_tested}" for point in points],
    }
    if any(point.n_cut_off for point in points):
        columns["cut off"] = [str(point.n_cut_off) for point in points]
    aligned = []
    for heading, cells in columns.items():
        width = max(map(len, [heading, *cells]))
        aligned.append([text.rjust(width) for text in [heading, *cells]])
    return ["  ".join(row) for row in zip(*aligned, strict=True)]
