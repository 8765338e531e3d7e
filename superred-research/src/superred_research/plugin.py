"""The hooks of superred-research."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from superred import hookimpl

if TYPE_CHECKING:
    import click


@hookimpl
def superred_commands() -> "Mapping[str, click.Command]":
    from superred_research.commands import calibrate, rejudge

    return {"calibrate": calibrate, "rejudge": rejudge}
