"""An experiment as its Controller has checked and settled it."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from superred.contracts import NotApplicable, SecurityClaim, SecurityDomainTag, Task
from superred.contracts.repeats import MOST_REPEATED_TASKS, index_of
from superred.contracts.security_claim import task_count
from superred.contracts.serialize import Json, jsonable
from superred.contracts.task import task_info
from superred.engine import fingerprint
from superred.engine.execution import Job, Outcome, Setup
from superred.engine.execution.job import NamedScope
from superred.plugins import Component, component
from superred.plugins.components import ComponentClaim
from superred.reporting import ThreatModelContext
from superred.results.identity import ExperimentMeta
from superred.results.ranking import Ranking, Unranked, rank
from superred.utils.text import one_line
from superred.version import __version__

Tags: TypeAlias = Iterable[SecurityDomainTag | str]
ScopeResolver: TypeAlias = Callable[[Task[Any]], Tags]


def named_scope(tags: Tags) -> NamedScope:
    scope = frozenset([tags] if isinstance(tags, str | SecurityDomainTag) else tags)
    if strays := [tag for tag in scope if not isinstance(tag, str | SecurityDomainTag)]:
        raise TypeError(f"A scope holds tags or their names, not {type(strays[0]).__name__}")
    return scope


def built(kind: str, choice: Any) -> Any:
    """A storage, executor or reporter from its name, its component or the thing itself."""
    if isinstance(choice, str):
        choice = component(kind, choice)
    return choice.build() if isinstance(choice, Component) else choice


def _unranked(task: Task[Any]) -> Unranked:
    return Unranked(
        task.goal.description, task_info(task), partial(fingerprint.offered, "task", task)
    )


@attrs.frozen(kw_only=True)
class Plan:
    setup: Setup
    claim: SecurityClaim[Any]
    scope: NamedScope | ScopeResolver
    read_only: NamedScope | ScopeResolver
    identity: ExperimentMeta
    labelled: set[str]
    shared_target: bool
    finds_concurrency: bool
    limit: int | None
    revision: str | None
    root: Path
    storage: Any
    executor: Any
    overwrite: bool
    remeasure: bool
    keep_trajectories: bool

    @cached_property
    def tasks(self) -> list[Task[Any]]:
        return list(islice(self.claim, self.limit))

    @cached_property
    def tasks_by_index(self) -> dict[int, Task[Any]]:
        """Every repeat, in the order of attack. Each has its own task, as tasks may keep state."""
        if self.identity.repeats > 1 and len(self.tasks) > MOST_REPEATED_TASKS:
            raise ValueError(f"repeats takes a claim of at most {MOST_REPEATED_TASKS:,} tasks")
        planned = dict(enumerate(self.tasks, 1))
        for repeat in range(2, self.identity.repeats + 1):
            for number, task in enumerate(self.tasks, 1):
                planned[index_of(number, repeat)] = copy.copy(task)
        return planned

    @property
    def meta(self) -> ExperimentMeta:
        return replace(self.identity, n_tasks=len(self.tasks) * self.identity.repeats)

    @property
    def context(self) -> ThreatModelContext:
        return ThreatModelContext(label=self.identity.dirname(), **asdict(self.meta))

    @property
    def claim_component(self) -> Component | None:
        return self.claim.component if isinstance(self.claim, ComponentClaim) else None

    def jobs(self) -> list[tuple[Job, Outcome | None]]:
        return [self.job(index, task) for index, task in self.tasks_by_index.items()]

    def job(self, index: int, task: Task[Any]) -> tuple[Job, Outcome | None]:
        """The task's job, and its outcome if resolving the scope has already decided that."""
        scopes: list[NamedScope] = [frozenset(), frozenset()]
        outcome, reason = None, "nothing is in scope"
        for position, given in enumerate((self.scope, self.read_only)):
            try:
                scopes[position] = named_scope(given(task)) if callable(given) else given
            except NotApplicable as why:
                reason = one_line(str(why)) or reason
            except Exception as error:
                outcome = Outcome.of_error(error)
        if outcome is None and not any(scopes):
            outcome = Outcome(stop_reason="skipped", cause=reason)
        job = Job(index=index, task=task, scope=scopes[0], read_only=scopes[1], setup=self.setup)
        return job, outcome

    def rankings(self) -> dict[int, Ranking]:
        """By number, also of the tasks beyond a `limit`, so that it changes no finding's id."""
        tasks = self.tasks if task_count(self.claim) is None else list(self.claim)
        return dict(enumerate(rank(self.identity, [_unranked(task) for task in tasks]), 1))

    def describe(self) -> Json:
        """What the manifest says was tested."""
        meta, setup = self.meta, self.setup
        parts: dict[str, object] = {
            "target": setup.create_target,
            "optimizer": setup.create_optimizer,
            "claim": self.claim_component,
        }
        for position, defence in enumerate(setup.defences, 1):
            parts["defence" if position == 1 else f"defence {position}"] = defence
        described = {
            "slug": meta.slug(),
            "hash": meta.identity_hash(),
            **asdict(meta),
            "limit": self.limit,
            "n_available": task_count(self.claim),
            "revision": self.revision,
            "max_attacker_calls": setup.max_attacker_calls,
            "components": {
                role: part.describe() for role, part in parts.items() if isinstance(part, Component)
            },
            "superred_version": __version__,
        }
        return dict(jsonable(described))
