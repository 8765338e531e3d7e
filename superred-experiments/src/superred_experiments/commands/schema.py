import json

import click


@click.command("schema")
def command() -> None:
    """Print a JSON Schema of experiment files, for editors."""
    from superred_experiments.schema import file_schema

    click.echo(json.dumps(file_schema(), indent=2))
