"""Multiplies an entry's lists, and labels each combination so that it has a folder of its own."""

from collections.abc import Iterator
from itertools import product

import attrs

from superred.core import LLMConfig
from superred.sdk import Json, without_secrets
from superred_experiments.entries import Choice, Entry, Scope
from superred_experiments.labels import labelled

_TITLE = "{attacker_label} against {target_label}, claim {claim_label}"


@attrs.frozen
class Cell:
    """One combination of an entry's lists. `scope` is None for all of the target's scopes."""

    entry: Entry
    target: Choice
    optimizer: Choice
    claim: Choice
    defences: tuple[Choice, ...]
    model: LLMConfig | None
    scope: Scope | None
    options: Json
    labels: Json

    @property
    def choices(self) -> tuple[Choice, Choice, Choice]:
        return self.target, self.optimizer, self.claim

    def describe(self) -> Json:
        """What a dry run shows."""
        unlisted = {"keep_trajectories", *self.labels}
        return {
            "id": self.entry.id,
            "label": _TITLE.format_map(self.labels),
            **{choice.component.kind: without_secrets(choice.component) for choice in self.choices},
            "defence": [without_secrets(choice.component) for choice in self.defences],
            "attacker_model": self.model and _model_facts(self.model),
            "scope": "all" if self.scope is None else without_secrets(self.scope),
            "read_only": without_secrets(self.entry.read_only),
            **{
                name: without_secrets(value)
                for name, value in self.options.items()
                if name not in unlisted
            },
        }


def cells(entry: Entry, options: Json) -> Iterator[Cell]:
    """`options` are keyword arguments of the Controller."""
    id_alone = options.get("claim_label") is False and entry.id is not None
    combinations = product(
        _labelled(entry.targets, options.get("target_label")),
        _labelled(entry.claims, entry.id if id_alone else options.get("claim_label")),
        _labelled(entry.optimizers, options.get("attacker_label")),
        _stacks(entry.defences, options.get("defence_label")),
        _with_suffixes(entry.models),
    )
    for chosen in combinations:
        (target, of_target), (claim, of_claim), (optimizer, of_optimizer) = chosen[:3]
        (defences, of_defences), (model, suffix) = chosen[3:]
        labels = {
            "target_label": of_target,
            "attacker_label": of_optimizer + suffix,
            "claim_label": of_claim if entry.id is None or id_alone else f"{entry.id}/{of_claim}",
        }
        if defences:
            labels["defence_label"] = of_defences
        for scope in [None] if entry.scopes is None else entry.scopes:
            yield Cell(entry, target, optimizer, claim, defences, model, scope, options, labels)


def _labelled(choices: list[Choice], given: str | None) -> Iterator[tuple[Choice, str]]:
    labels = labelled([(given or choice.name, choice.traits()) for choice in choices])
    return zip(choices, labels, strict=True)


def _stacks(
    stacks: list[tuple[Choice, ...]], given: str | None
) -> Iterator[tuple[tuple[Choice, ...], str]]:
    parts = []
    for stack in stacks:
        traits: Json = {}
        for position, choice in enumerate(stack, 1):
            prefix = f"{position}." if len(stack) > 1 else ""
            traits |= {prefix + name: value for name, value in choice.traits().items()}
        parts.append((given or "+".join(choice.name for choice in stack), traits))
    return zip(stacks, labelled(parts), strict=True)


def _with_suffixes(models: list[LLMConfig | None]) -> Iterator[tuple[LLMConfig | None, str]]:
    """A model's name is in the folder's already. What else sets it apart must join a label."""
    parts = [(model.model, _model_facts(model)) if model else ("", {}) for model in models]
    for model, (name, _), label in zip(models, parts, labelled(parts), strict=True):
        yield model, label.removeprefix(name)


def _model_facts(model: LLMConfig) -> Json:
    return dict(
        without_secrets({name: value for name, value in vars(model).items() if value is not None})
    )
