"""Multiplies an entry's lists into Controllers."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from typing import Any

import attrs

from superred.core.controller import Controller, TargetFactory
from superred.core.interfaces import Target
from superred.core.records import tag_names
from superred.core.serialize import Json
from superred.core.text import describe_error
from superred.core.types import LLMConfig, SecurityDomainTag, scope_includes
from superred.experiments.document import Document
from superred.experiments.entries import Choice, Entry, Scope
from superred.experiments.labels import labelled
from superred.experiments.nodes import Node
from superred.experiments.report import Experiment
from superred.plugins import Component, PythonRef, SpecError
from superred.plugins.fields import essence, shown

MAX_EXPERIMENTS = 1000


@attrs.frozen(kw_only=True)
class Cell:
    """One combination of an entry's lists. `scope` is None for all of the target's scopes."""

    entry: Entry
    target: Choice
    optimizer: Choice
    claim: Choice
    model: LLMConfig | None
    scope: Scope | None
    arguments: Json

    def describe(self) -> Json:
        """What a dry run shows."""
        return {
            "id": self.entry.id,
            "target": shown(self.target.component),
            "optimizer": shown(self.optimizer.component),
            "claim": shown(self.claim.component),
            "attacker_model": self.model and model_facts(self.model),
            "scope": "all" if self.scope is None else shown(self.scope),
            "read_only": shown(self.entry.read_only),
            **{name: shown(value) for name, value in self.arguments.items()},
        }

    def experiment(self, scope: Scope) -> Experiment:
        target, optimizer, claim = (c.component for c in (self.target, self.optimizer, self.claim))
        options = dict(self.arguments)
        arguments = {
            "target_factory": TargetFactory(target, options.pop("concurrency", 1)),
            "optimizer_factory": optimizer,
            "security_claim": claim.build(),  # its own, since tasks may keep state
            "llm_config": self.model,
            "scope": _tags(scope),
            "read_only": _tags(self.entry.read_only),
            **options,
        }
        if any(isinstance(part, PythonRef) for part in (scope, self.entry.read_only)):
            arguments.setdefault(
                "scope_label", f"{shown(scope)} {shown(self.entry.read_only) or ''}".strip()
            )
        return Experiment(
            Controller(**arguments), self.entry.id, target, optimizer, claim, arguments
        )


def model_facts(model: LLMConfig) -> Json:
    return dict(shown({name: value for name, value in vars(model).items() if value is not None}))


def _tags(scope: Scope) -> Any:
    return scope.resolve() if isinstance(scope, PythonRef) else frozenset(scope)


def cells(entry: Entry, arguments: Json) -> Iterator[Cell]:
    """`arguments` are the Controller's options, which each cell completes with its labels."""
    targets = _with_labels(entry.targets, arguments.get("target_label"))
    claims = _with_labels(entry.claims, arguments.get("claim_label"))
    optimizers = _with_labels(entry.optimizers, arguments.get("attacker_label"))
    # A model's name is part of the folder's already. What else sets it apart must join a label.
    names = labelled([(m.model, model_facts(m)) if m else ("", {}) for m in entry.models])
    models = [
        (m, name.removeprefix(m.model if m else ""))
        for m, name in zip(entry.models, names, strict=True)
    ]
    scopes: Sequence[Scope | None] = [None] if entry.scopes is None else entry.scopes
    for target, claim, optimizer, model, scope in product(
        targets, claims, optimizers, models, scopes
    ):
        labels = {
            "target_label": target[1],
            "attacker_label": optimizer[1] + model[1],
            "claim_label": claim[1] if entry.id is None else f"{entry.id}/{claim[1]}",
        }
        yield Cell(
            entry=entry,
            target=target[0],
            optimizer=optimizer[0],
            claim=claim[0],
            model=model[0],
            scope=scope,
            arguments=arguments | labels,
        )


def _with_labels(choices: list[Choice], given: str | None) -> list[tuple[Choice, str]]:
    parts = [(given or choice.name, choice.traits()) for choice in choices]
    return list(zip(choices, labelled(parts), strict=True))


def build(document: Document, planned: Sequence[Cell]) -> list[Experiment]:
    """Import and build what the cells need. What fails now is a fault of the file too."""
    scopes_of: dict[Choice, list[Scope]] = {}
    for cell in planned:
        for choice in (cell.target, cell.optimizer, cell.claim):
            if choice not in scopes_of:
                scopes_of[choice] = []
                with _faults_at(document, choice.node):
                    essence(choice.component.checked())  # which loads the user's own code
                    if choice is cell.target and cell.scope is None:
                        scopes_of[choice] = _all_scopes(choice.component)
    swept = [
        (c, s) for c in planned for s in (scopes_of[c.target] if c.scope is None else [c.scope])
    ]
    check_size(document, len(swept))
    experiments = []
    for cell, scope in swept:
        with _faults_at(document, cell.claim.node):
            experiments.append(cell.experiment(scope))
    document.check()
    return experiments


def check_size(document: Document, size: int) -> None:
    if size > MAX_EXPERIMENTS:
        message = f"the lists multiply into {size:,} experiments; the limit is {MAX_EXPERIMENTS:,}"
        document.fault(document.root.at(["experiments"]), message)
        document.check()


@contextmanager
def _faults_at(document: Document, node: Node) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        document.report(node.at(["params"]), error)
    except (ValueError, OSError) as error:
        document.fault(node, str(error) or describe_error(error))


def _all_scopes(component: Component) -> list[Scope]:
    """Every distinct scope of the target in which there is something to inject into."""
    target: Target = component.build()
    try:
        domain, surfaces = target.security_domain, target.get_controllables()
    finally:
        with ThreadPoolExecutor(1) as thread:  # this one may be running a notebook's loop
            thread.submit(asyncio.run, target.teardown()).result()
    if (count := _count_scopes(domain.tags, None)) > MAX_EXPERIMENTS:
        raise ValueError(f"the target has {count:,} scopes, too many for all. List some in scopes.")
    scopes = [
        tag_names(scope)
        for scope in domain.distinct_combinations()
        if any(scope_includes(scope, surface.security_domain) for surface in surfaces)
    ]
    if not scopes:
        raise ValueError("the target has no scope with anything to inject into")
    return [*sorted(scopes, key=lambda names: (len(names), names))]


def _count_scopes(tags: Sequence[SecurityDomainTag], parent: SecurityDomainTag | None) -> int:
    return math.prod(_count_scopes(tags, tag) + 1 for tag in tags if tag.parent == parent)
