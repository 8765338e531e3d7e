"""The hooks of superred-optimizers."""

import attrs
from attrs.validators import min_len

from superred import hookimpl
from superred.core import Optimizer
from superred.sdk import param
from superred_optimizers.prompt_list import Baseline, PromptList


@attrs.frozen(kw_only=True)
class BaselineSpec:
    """The control: sends the goal unchanged, once through each surface in scope."""

    def build(self) -> Optimizer:
        return Baseline()


@attrs.frozen(kw_only=True)
class PromptListSpec:
    """Sends your prompts in order, each through each surface in scope."""

    prompts: tuple[str, ...] = param(validator=min_len(1), help="The texts to send, as they are.")
    stop_at_success: bool = param(True, help="Whether the first breach ends the task.")

    def build(self) -> Optimizer:
        return PromptList(**attrs.asdict(self))


@hookimpl
def superred_optimizers() -> dict[str, type]:
    return {"baseline": BaselineSpec, "prompt-list": PromptListSpec}
