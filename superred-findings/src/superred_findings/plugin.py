"""The hooks of superred-findings."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from superred import hookimpl

if TYPE_CHECKING:
    import click

    from superred.experiments import Measurement, Remarks


@hookimpl
def superred_commands() -> "Mapping[str, click.Command]":
    from superred_findings.commands import compare, replay, shrink, transfer

    return {"replay": replay, "shrink": shrink, "compare": compare, "transfer": transfer}


@hookimpl
def superred_remarks() -> "Mapping[str, Remarks]":
    return {"least-access": _least_access}


def _least_access(measurements: "Sequence[Measurement]") -> Iterable[str]:
    from superred_findings.access import least_access

    return [line for found in least_access(measurements) for line in found.lines()]
