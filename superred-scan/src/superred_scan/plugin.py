"""The hooks of superred-scan."""

from typing import TYPE_CHECKING, Annotated

import attrs
from attrs.validators import ge

from superred import hookimpl
from superred.sdk import Component, Executor, component, param

if TYPE_CHECKING:
    import click

    from superred.experiments import Format
    from superred_scan.check import CheckPlanner


@attrs.frozen(kw_only=True)
class Capped:
    """Keeps all experiments of a run within max_calls, one after another. A scan sets it up."""

    max_calls: int = param(validator=ge(1), help="The most calls to the target.")
    turns: int = param(validator=ge(1), help="The most messages of the attacker in one run.")
    extra_calls: int = param(0, validator=ge(0), help="Those that the claim adds to each run.")
    places: int = param(0, validator=ge(0), help="The documents and tool results in scope.")
    setup: int = param(0, validator=ge(0), help="The requests ahead of each conversation.")
    executor: Annotated[Component, "executor"] | None = param(None, help="Where tasks run.")

    def build(self) -> Executor:
        from superred_scan.calls import CappedExecutor, Cost

        inner = self.executor or component("executor", "local")
        cost = Cost(self.turns, self.extra_calls, self.places, self.setup)
        return CappedExecutor(inner.build(), self.max_calls, cost)


@hookimpl
def superred_executors() -> dict[str, type]:
    return {"capped": Capped}


@hookimpl
def superred_commands() -> "dict[str, click.Command]":
    from superred_scan.command import command

    return {"scan": command}


@hookimpl
def superred_formats() -> "dict[str, Format]":
    from superred_scan.reading import SCAN

    return {"scan": SCAN}


@hookimpl
def superred_scan_checks() -> "dict[str, CheckPlanner]":
    from superred_scan.builtin import PLANNERS

    return PLANNERS
