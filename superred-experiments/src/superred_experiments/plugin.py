"""The hooks of superred-experiments."""

from typing import TYPE_CHECKING

from superred import hookimpl

if TYPE_CHECKING:
    import click


@hookimpl
def superred_commands() -> "dict[str, click.Command]":
    from superred_experiments.commands import accept, curve, init, results, run, schema

    return {
        "accept": accept.command,
        "curve": curve.command,
        "init": init.command,
        "results": results.command,
        "run": run.command,
        "schema": schema.command,
    }
