import json
from pathlib import Path

import click


@click.command("results")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--storage", metavar="NAME", help="Read only what this storage holds.")
def command(folder: Path | None, as_json: bool, storage: str | None) -> None:
    """List the experiments stored in DIR.

    DIR is $SUPERRED_RESULTS_DIR by default, or else ./superred-results.
    """
    from superred import results
    from superred.sdk import describe_error, one_line
    from superred_experiments import listing

    def warn(message: str) -> None:
        click.echo(f"Warning: {one_line(message, 800)}", err=True)

    def leave_out(location: str, error: Exception) -> None:
        warn(f"{location} is left out: {describe_error(error)}")

    experiments = results.read(folder, storage=storage, on_error=leave_out)
    experiments.sort(key=lambda experiment: experiment.started_at)
    for experiment in experiments:
        for damage in experiment.damage:
            warn(damage)
    if as_json:
        entries = [listing.as_json(experiment) for experiment in experiments]
        click.echo(json.dumps({"experiments": entries}, indent=2))
    else:
        click.echo(listing.listing(experiments))
