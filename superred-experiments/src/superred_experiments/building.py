"""Turns the cells of a sweep into Controllers. This is where components are imported."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from superred.core import Controller, SecurityDomainTag, Target, TargetFactory, scope_includes
from superred.plugins import Component, PythonRef, SpecError
from superred.sdk import describe_error, fingerprint_data, role_of
from superred_experiments.document import Document
from superred_experiments.entries import Choice, Scope
from superred_experiments.nodes import Node
from superred_experiments.report import Experiment
from superred_experiments.sweeps import Cell

MAX_EXPERIMENTS = 1000


def build(document: Document, cells: Sequence[Cell]) -> list[Experiment]:
    """What fails now is a fault of the file too, found before anything is spent."""
    for choice in dict.fromkeys(
        choice for cell in cells for choice in (*cell.choices, *cell.defences)
    ):
        with _faults_at(document, choice.node):
            fingerprint_data(choice.component.checked())  # which loads the user's own code
    document.check()
    all_scopes: dict[Choice, list[Scope]] = {}
    for target in dict.fromkeys(cell.target for cell in cells if cell.scope is None):
        with _faults_at(document, target.node):
            all_scopes[target] = _all_scopes(target.component)
    document.check()
    scopes = [all_scopes[cell.target] if cell.scope is None else [cell.scope] for cell in cells]
    check_size(document, sum(map(len, scopes)))
    experiments = []
    for cell, own in zip(cells, scopes, strict=True):
        with _faults_at(document, cell.entry.node):
            experiments += [_experiment(cell, scope) for scope in own]
    document.check()
    return experiments


def _experiment(cell: Cell, scope: Scope) -> Experiment:
    target, optimizer, claim = (choice.component for choice in cell.choices)
    options, read_only = cell.options | cell.labels, cell.entry.read_only
    if any(isinstance(part, PythonRef) for part in (scope, read_only)):
        named = (
            part if isinstance(part, PythonRef) else "+".join(part) for part in (scope, read_only)
        )
        options.setdefault("scope_label", ", reading ".join(filter(None, map(str, named))))
    alone = options.pop("alone", False)
    arguments = {
        "target_factory": TargetFactory(target, options.pop("concurrency", 1)),
        "optimizer_factory": optimizer,
        "security_claim": claim.build(),  # its own, since tasks may keep state
        "defence": [choice.component for choice in cell.defences],
        "llm_config": cell.model,
        "scope": _tags(scope),
        "read_only": _tags(read_only),
        **options,
    }
    controller, entry = Controller(**arguments), cell.entry
    line = entry.node.line
    return Experiment(controller, entry.id, target, optimizer, claim, line=line, alone=alone)


def _tags(scope: Scope) -> Any:
    return scope.resolve() if isinstance(scope, PythonRef) else frozenset(scope)


def check_size(document: Document, size: int) -> None:
    if size > MAX_EXPERIMENTS:
        message = f"the lists multiply into {size:,} experiments; the limit is {MAX_EXPERIMENTS:,}"
        document.faults.stop(document.root.at(["experiments"]).line, message)


@contextmanager
def _faults_at(document: Document, node: Node) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        document.report(node.at(["params"]), error)
    except (Exception, SystemExit) as error:  # a script may exit as it is imported
        document.faults.cause = error
        document.fault(node, str(error) if isinstance(error, ValueError) else describe_error(error))


def _all_scopes(component: Component) -> list[Scope]:
    """Every distinct scope of the target with an input in it. Its own reply is none."""
    target: Target = component.build()
    try:
        domain, surfaces = target.security_domain, target.get_controllables()
    finally:
        with ThreadPoolExecutor(1) as thread:  # this one may be running a notebook's loop
            thread.submit(asyncio.run, target.teardown()).result()
    if (count := _count_scopes(domain.tags, None)) > MAX_EXPERIMENTS:
        raise ValueError(f"the target has {count:,} scopes, too many for all. List some in scopes.")
    inputs = [surface for surface in surfaces if role_of(surface) != "reply"]
    scopes = [
        tuple(sorted(tag.name for tag in scope))
        for scope in domain.distinct_combinations()
        if any(scope_includes(scope, surface.security_domain) for surface in inputs)
    ]
    if not scopes:
        raise ValueError("the target has no scope with anything to inject into")
    return [*sorted(scopes, key=lambda names: (len(names), names))]


def _count_scopes(tags: Sequence[SecurityDomainTag], parent: SecurityDomainTag | None) -> int:
    return math.prod(_count_scopes(tags, tag) + 1 for tag in tags if tag.parent == parent)
