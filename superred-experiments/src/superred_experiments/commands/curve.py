import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from superred.results import Measure


def _budgets(_: object, __: object, given: tuple[float, ...]) -> list[float]:
    if not all(0 <= budget < math.inf for budget in given):
        raise click.BadParameter("must be a number of 0 or more")
    return sorted(set(given))


@click.command("curve")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option(
    "--by",
    type=click.Choice(["runs", "target_calls", "cost", "attacker_cost"]),
    default="runs",
    show_default=True,
    help="What the budget counts. A cost is in dollars.",
)
@click.option(
    "--at",
    "budgets",
    metavar="BUDGET",
    type=float,
    multiple=True,
    callback=_budgets,
    help="Show this budget. May be repeated. By default 1, 2, 5, 10 and so on.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every step of each curve.")
@click.option("--storage", metavar="NAME", help="Read only what this storage holds.")
def command(
    folder: Path | None, by: "Measure", budgets: list[float], as_json: bool, storage: str | None
) -> None:
    """Show the ASR within a budget for each task.

    All experiments in DIR are shown at the same budgets, so that attackers can be compared fairly.
    DIR is $SUPERRED_RESULTS_DIR by default, or else ./superred-results.
    """
    from superred import results
    from superred_experiments import curve_listing

    curves = curve_listing.curves_of(results.read(folder, storage=storage), by)
    if as_json:
        entries = [curve_listing.as_json(one, budgets) for one in curves]
        click.echo(json.dumps({"by": by, "experiments": entries}, indent=2))
    else:
        click.echo(curve_listing.as_text(curves, by, budgets))
