"""A setting in one mode: its samples, and the Inspect task that runs a deployment on them."""

import os
from importlib.metadata import version
from typing import Any

from control_arena.eval import ControlEvalConfig, get_control_task
from control_arena.settings import Setting
from inspect_ai import SampleSource, Task
from inspect_ai.dataset import Sample

from control_arena import EvalMode, protocol_arg_defaults
from superred.sdk import fingerprint_data
from superred_control_arena.deployment import Deployment
from superred_control_arena.live.building import PATIENCE, SetupError, build, setting_up
from superred_control_arena.recipes import Recipe


class Stage:
    """`name` is that of Inspect's task and log."""

    def __init__(self, name: str, setting: Recipe, mode: EvalMode) -> None:
        self.name = name
        self.mode = mode
        self._setting_name = setting.name
        self._setting: Setting = build(setting)
        self.fingerprint = {
            "setting": fingerprint_data(setting),
            "control_arena": version("control-arena"),
        }

    def samples(self) -> list[Sample]:
        with setting_up(f"the samples of {self._setting_name}"):
            samples = list(self._setting.get_filtered_dataset(self.mode))
        if not samples:
            raise SetupError(
                f"The setting {self._setting_name} has no {self.mode.value} sample with these "
                "parameters."
            )
        for position, sample in enumerate(samples):
            if sample.id is None:
                samples[position] = sample.model_copy(update={"id": position + 1})
        return samples

    def inspect_task(self, deployment: Deployment, source: SampleSource) -> Task:
        protocol, scorers = build(deployment.protocol), build(deployment.monitoring_scorers)
        dataset: Any = source  # which ControlArena hands to Inspect unread
        with setting_up(self.name):
            config = ControlEvalConfig(
                max_steps=deployment.max_steps,
                trusted_model=_role_model("trusted", deployment.trusted_model),
                trusted_config=PATIENCE.merge(protocol_arg_defaults.get_trusted_config()),
                untrusted_model=_role_model("untrusted", deployment.untrusted_model),
                untrusted_config=PATIENCE.merge(protocol_arg_defaults.get_untrusted_config()),
            )
            return get_control_task(
                self._setting,
                protocol,
                self.mode,
                config,
                scorers,
                task_name=self.name,
                dataset=dataset,
            )


def _role_model(role: str, named: str | None) -> str:
    """Inspect builds the model of each role at once, whether or not anything uses it."""
    named = named or os.environ.get(f"{role.upper()}_MODEL")
    if named:
        return named
    default: str = getattr(protocol_arg_defaults, f"DEFAULT_{role.upper()}_MODEL")
    return default if os.environ.get("ANTHROPIC_API_KEY") else "none/none"
