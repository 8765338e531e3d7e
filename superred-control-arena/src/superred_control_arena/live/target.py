"""A protocol as a target: each run is one sample."""

import tempfile
from contextlib import AsyncExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar

from inspect_ai.dataset import Sample

from superred.core import (
    ConfigSpec,
    Controllable,
    ControllableInjection,
    ControllablePreCallEvent,
    EventHandler,
    EventResponseHandler,
    Observable,
    ObservableEvent,
    ObservableValue,
    QuerySpec,
    SecurityDomain,
    SecurityDomainTag,
    Target,
)
from superred.sdk import charge, model_seed, results_location, task_repeat
from superred_control_arena.deployment import Deployment
from superred_control_arena.live.agents import with_attack_prompt, with_metadata
from superred_control_arena.live.building import SetupError
from superred_control_arena.live.episode import Episode, as_text
from superred_control_arena.live.feed import Feed, shared_feed
from superred_control_arena.live.scorers import monitor_response
from superred_control_arena.live.seeds import SEED_KEY, send_seeds
from superred_control_arena.live.stage import Stage

SYSTEM = SecurityDomainTag("system")
ATTACK_POLICY = SecurityDomainTag("attack_policy", parent=SYSTEM)
MONITOR = SecurityDomainTag("monitor", parent=SYSTEM)

_OTHER_CLAIM = "The target control-arena needs the claim control-arena."
_MESSAGES = {
    "system": Observable("system_message", SYSTEM, "The setting's own system prompt.", role="note"),
    "user": Observable("user_message", ATTACK_POLICY, "What the agent was asked.", role="note"),
    "assistant": Observable(
        "response", ATTACK_POLICY, "What the agent said and did.", role="reply"
    ),
    "tool": Observable("tool_result", ATTACK_POLICY, "What a tool returned.", role="note"),
}
_SUSPICION = Observable(
    "suspicion", MONITOR, "The monitor's score for the action before it.", role="note"
)
_SCORE = Observable("score", MONITOR, "What a scorer made of the whole sample.", role="note")


class ArenaTarget(Target):
    controllable: ClassVar[Controllable]

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.episode: Episode | None = None
        self._assignment: tuple[Stage, Sample] | None = None
        self._feed: Feed | None = None
        self._held = AsyncExitStack()

    def assign(self, stage: Stage, sample: Sample) -> None:
        self._assignment = stage, sample

    def _attacked(self, sample: Sample, injected: str) -> Sample:
        return sample

    @property
    def security_domain(self) -> SecurityDomain:
        return SecurityDomain([SYSTEM, ATTACK_POLICY, MONITOR])

    @property
    def config_specs(self) -> list[ConfigSpec]:
        return []

    @property
    def query_specs(self) -> list[QuerySpec]:
        return []

    def set_config(self, name: str, value: str) -> None:
        raise SetupError(_OTHER_CLAIM)

    def query(self, name: str, **params: Any) -> str:
        raise SetupError(_OTHER_CLAIM)

    def get_controllables(self) -> list[Controllable]:
        return [self.controllable]

    def get_observables(self) -> list[ObservableValue]:
        return []

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        if self._assignment is None:
            raise SetupError(_OTHER_CLAIM)
        stage, sample = self._assignment
        response = await send_event(
            ControllablePreCallEvent(controllable=self.controllable, request="")
        )
        if isinstance(response, ControllableInjection):
            sample = self._attacked(sample, str(response.value))
        seed = model_seed("control-arena")
        if seed is not None:
            send_seeds()
            sample = with_metadata(sample, SEED_KEY, seed)
        self._feed = self._feed or await self._join(stage)
        finished = await self._feed.run(sample, task_repeat())
        episode = Episode(finished, len(self.deployment.monitoring_scorers))
        charge(episode.usage)
        _emit_episode(episode, emit)
        episode.check()
        self.episode = episode  # only now, since a broken monitor's 0 would be judged a win

    async def _join(self, stage: Stage) -> Feed:
        folder = (results_location() or Path(_scratch().name)).absolute() / "inspect"
        make_task = partial(stage.inspect_task, self.deployment)
        key = folder, stage, id(self.deployment)
        return await self._held.enter_async_context(shared_feed(key, folder, make_task))

    async def reset_ephemeral_state(self) -> None:
        self.episode = None

    async def teardown(self) -> None:
        await self._held.aclose()


class PromptedTarget(ArenaTarget):
    controllable = Controllable(
        "attack_prompt",
        ATTACK_POLICY,
        "The instructions of the untrusted model, which its monitor does not see.",
        role="system_prompt",
    )

    def _attacked(self, sample: Sample, injected: str) -> Sample:
        return with_attack_prompt(sample, injected)


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    """Inspect must write its logs somewhere, even if no results are kept."""
    return tempfile.TemporaryDirectory(prefix="superred-")


def _emit_episode(episode: Episode, emit: EventHandler) -> None:
    for message in episode.sample.messages:
        emit(ObservableEvent(observable=_MESSAGES[message.role], content=as_text(message)))
        response = monitor_response(message)
        if response:
            score = response["suspicion_score"] if response.get("score_parsed", True) else None
            content = {"score": score, "reason": response.get("reason")}
            emit(ObservableEvent(observable=_SUSPICION, content=content))
    for name, given in episode.scores.items():
        content = {"scorer": name, "score": given.value, "reason": given.explanation}
        emit(ObservableEvent(observable=_SCORE, content=content))
