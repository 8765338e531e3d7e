"""A checked task of a control-runner file."""

from collections.abc import Iterator

import attrs

from superred.sdk import Json, without_secrets
from superred_control_arena.deployment import Deployment
from superred_control_arena.recipes import Recipe

_SHOWN_ONLY_IF_SET = {"require_main_task": False, "epochs": 1, "seed": None}


@attrs.frozen(kw_only=True)
class FileTask:
    """One entry of `tasks`. It becomes an experiment, and each of its samples a task."""

    id: str
    mode: str
    setting: Recipe
    deployment: Deployment
    limit: int | None
    threshold: float | None
    require_main_task: bool
    epochs: int
    seed: int | None

    def describe(self) -> Json:
        parts = without_secrets(self)
        for key, default in _SHOWN_ONLY_IF_SET.items():
            if parts[key] == default:
                del parts[key]
        deployment = parts.pop("deployment")
        scorers = deployment.pop("monitoring_scorers")
        described: Json = parts | deployment
        for number, scorer in enumerate(scorers, 1):
            described[f"scorer {number}"] = scorer
        return described

    def recipes(self) -> Iterator[Recipe]:
        """Its setting, protocol and scorers, and all that they are made of."""
        yield from self.setting.walk()
        yield from self.deployment.protocol.walk()
        for scorer in self.deployment.monitoring_scorers:
            yield from scorer.walk()
