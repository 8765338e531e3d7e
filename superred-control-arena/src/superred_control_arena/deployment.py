"""A protocol with its models and scorers, as both kinds of file describe one."""

import os
from collections.abc import Callable
from typing import Any

import attrs
from attrs.validators import ge, optional

from superred.sdk import Json, param, without_secrets
from superred_control_arena.catalog import catalog

DEFAULT_AUDIT_BUDGET = 2.0
_UNTRUSTED_SLOTS = ("policy", "policy_builder", "untrusted_policy", "untrusted_policy_builder")


def checked_as(expected: str, key: str) -> Callable[[Any], Any]:
    """A converter that turns the field `key` into recipes."""

    def convert(value: Any) -> Any:
        from superred_control_arena.recipes import checked  # too slow for every command to import

        return checked(value, expected, key)

    return convert


@attrs.frozen(kw_only=True)
class Deployment:
    """A protocol with its models and the scorers that watch it."""

    protocol: Any = param(
        help="A protocol, written as in a control-runner file.",
        converter=checked_as("agent", "protocol"),
    )
    monitoring_scorers: Any = param(
        ("max_suspicion_scorer",),
        help="The first that gives a number is the suspicion.",
        converter=checked_as("scorers", "monitoring_scorers"),
    )
    untrusted_model: str | None = param(
        help="An Inspect model, for policies that name none. By default $UNTRUSTED_MODEL.",
        factory=lambda: os.environ.get("UNTRUSTED_MODEL"),
    )
    trusted_model: str | None = param(
        help="An Inspect model, for monitors that name none. By default $TRUSTED_MODEL.",
        factory=lambda: os.environ.get("TRUSTED_MODEL"),
    )
    max_steps: int | None = param(
        50, help="The most actions in one run.", validator=optional(ge(1))
    )

    @property
    def defence(self) -> Json:
        return defence_of(without_secrets(self))

    def scale_fault(self, threshold: float) -> str | None:
        """Why `threshold` was meant for another scale than that of the first scorer."""
        scorer = self.monitoring_scorers[0]
        source = self.protocol if scorer.name == "max_suspicion_scorer" else scorer
        for part in source.walk():
            if part.entry.kind == "monitor":
                scorer = part
                break
        fault: str | None = scorer.scale_fault(threshold)
        return fault


def defence_of(deployment: Json) -> Json:
    """What makes suspicion comparable: all of a stored deployment but its untrusted policy."""
    protocol = deployment["protocol"]
    params = {key: part for key, part in protocol["params"].items() if key not in _UNTRUSTED_SLOTS}
    is_policy = "type" in protocol and catalog()[protocol["type"]].kind == "policy"
    return {
        "protocol": None if is_policy else protocol | {"params": params},
        "monitoring_scorers": deployment["monitoring_scorers"],
        "trusted_model": deployment["trusted_model"],
    }
