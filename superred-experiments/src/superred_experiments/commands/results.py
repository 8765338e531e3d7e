import json
from pathlib import Path

import click


@click.command("results")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(folder: Path | None, as_json: bool) -> None:
    """List the experiments stored in DIR.

    DIR is $SUPERRED_RESULTS_DIR by default, or else ./superred-results.
    """
    from superred.core.persistence import resolve_results_root
    from superred_experiments.listing import listing, stored_experiments

    stored, damaged = stored_experiments(resolve_results_root(folder))
    for message in damaged:
        click.echo(f"Warning: {message}", err=True)
    if as_json:
        click.echo(json.dumps({"experiments": [one.to_json() for one in stored]}, indent=2))
    else:
        click.echo(listing(stored))
