import json
from pathlib import Path

import click


def _conditions(_: object, __: object, given: tuple[str, ...]) -> list[tuple[str, str]]:
    if not all("=" in text for text in given):
        raise click.BadParameter("must have the form FACTOR=VALUE")
    return [(name, value) for name, _, value in (text.partition("=") for text in given)]


@click.command("results")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--rows", metavar="FACTOR", help="Print a table with a row for each value of this.")
@click.option("--columns", metavar="FACTOR", help="Give the table a column for each value of this.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "csv", "latex"], case_sensitive=False),
    help="Print a table in this format. The default is markdown.",
)
@click.option(
    "--where",
    metavar="FACTOR=VALUE",
    multiple=True,
    callback=_conditions,
    help="Show only the experiments with this value. May be repeated.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--storage", metavar="NAME", help="Read only what this storage holds.")
def command(
    folder: Path | None,
    rows: str | None,
    columns: str | None,
    form: str | None,
    where: list[tuple[str, str]],
    as_json: bool,
    storage: str | None,
) -> None:
    """List the experiments stored in DIR, or compare them in a table.

    DIR is $SUPERRED_RESULTS_DIR by default, or else ./superred-results.

    A table shows the attack success rate and its interval by one or two factors. A FACTOR is
    target, optimizer, claim, defence, attacker_model, scope, an option such as max_runs_per_task,
    or a swept parameter such as target.temperature.

    \b
    Example:
      superred results --rows optimizer --columns defence --format latex
    """
    from superred import results
    from superred.sdk import describe_error, one_line
    from superred_experiments import listing, pivot

    def warn(message: str) -> None:
        click.echo(f"Warning: {one_line(message, 800)}", err=True)

    def leave_out(location: str, error: Exception) -> None:
        warn(f"{location} is left out: {describe_error(error)}")

    if form and as_json:
        raise click.UsageError("Give --format or --json, not both.")
    everything = results.read(folder, storage=storage, on_error=leave_out)
    is_table = bool(rows or columns or form)
    if not everything and (is_table or where):
        raise ValueError("No experiment could be read")
    everything.sort(key=lambda experiment: experiment.started_at)
    experiments = pivot.filtered(everything, where) if where else everything
    for experiment in experiments:
        for damage in experiment.damage:
            warn(damage)
    if is_table:
        pivot.pivot(everything, experiments, rows, columns).echo("json" if as_json else form)
    elif as_json:
        entries = [listing.as_json(experiment) for experiment in experiments]
        click.echo(json.dumps({"experiments": entries}, indent=2))
    else:
        click.echo(listing.listing(experiments))
