"""The Controller: one experiment, from its arguments to its result."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs

from superred.contracts import Control, LLMConfig, Optimizer, SecurityClaim, Target
from superred.contracts.repeats import check_repeats_and_seed
from superred.contracts.usage import ROLES, Role
from superred.engine.execution import Executor, Job, Setup
from superred.engine.execution.defences import Defences, name_of, stacked
from superred.engine.plan import Plan, ScopeResolver, Tags, built, named_scope
from superred.plugins import Component
from superred.plugins.components import ComponentClaim
from superred.reporting import ProgressReporter, ThreatModelContext
from superred.reporting.reporters import Reporters, default_reporter
from superred.results.documents import tag_names
from superred.results.identity import ExperimentMeta
from superred.results.live import ThreatModelResult
from superred.results.ranking import Ranking
from superred.results.storage import Storage, resolve_results_root
from superred.utils.signals import stopping_together

if TYPE_CHECKING:
    from superred.engine.scheduler import Scheduler

DEFAULT_MAX_RUNS_PER_TASK = 100

Concurrency: TypeAlias = int | Literal["auto"]
OptimizerFactory: TypeAlias = Callable[[], Optimizer]
Controls: TypeAlias = Iterable[Control | Mapping[str, Any]] | Control | Mapping[str, Any] | None
Reporting: TypeAlias = bool | Literal["auto"] | Callable[[], ProgressReporter]


@dataclass(frozen=True)
class TargetFactory:
    """Makes a target for each task, for up to `concurrency` tasks at once.

    With "auto", the number grows from 1 while latency holds, and requests slow down after a 429.
    """

    create: Callable[[], Target]
    concurrency: Concurrency = 1

    def __post_init__(self) -> None:
        if not isinstance(self.concurrency, str):
            _check_at_least_one(concurrency=self.concurrency)
        elif self.concurrency != "auto":
            raise ValueError(f'concurrency must be a number or "auto", not {self.concurrency!r}')

    @classmethod
    def singleton(cls, target: Target) -> TargetFactory:
        """One instance for all tasks, which therefore run one after another."""
        return cls(_Always(target))


@attrs.frozen(eq=False)
class _Always:
    target: Target

    def __call__(self) -> Target:
        return self.target


class Controller:
    """One experiment: attacks each task of a claim within a scope, stores and reports it all.

    Args:
        optimizer_factory: Makes the attacker, a new one for each task.
        target_factory: Makes the target, and says how many tasks run at once.
        security_claim: The tasks, each with its goal and its judge.
        scope: The tags that the attacker may write, or their names, or a function of the task.
        read_only: The tags that it may only see, in the same forms.
        llm_config: The attacker's model, if it needs one.
        task_cost_cap_usd: The attacker's dollars for each task.
        max_runs_per_task: The attacker's tries at each task. By default 100.
        include_feedback: Whether the attacker learns each run's score.
        results_dir: By default $SUPERRED_RESULTS_DIR, or else ./superred-results.
        scope_label: The name in results of a scope that is a function.
        persist: Whether results are stored.
        overwrite: Keep no earlier result.
        reporter: Shows progress in place of the default one.
        report: Whether the default reporter shows progress.
        attacker_label: The optimizer's name in results.
        target_label: The target's name in results.
        claim_label: The claim's name in results.
        control: Ordinary requests that show that the application is working, each a `Control`
            or its arguments, as in `[{"ask": "When do you open?", "expect": "nine"}]`. Without
            any, a hold is unverified.
        defence: What the target stands behind: a name, a `Component` or a `Defence`. A list is a
            stack, which acts in its order.
        defence_label: Its name in results.
        limit: Attack only the first so many tasks.
        repeats: How often each task is attacked afresh. Raising it keeps what was done.
        seed: Fixes the random choices of the optimizer, and of the models that take a seed.
        revision: The version of the application under test. Results of another are not kept.
        remeasure: Keep a hold only if it is of the same `revision`, as under a gate.
        cache: Reuse the replies that models gave in earlier runs: all, or those of some roles,
            as in `["attacker", "judge"]`.
        max_attacker_calls: The attacker's model calls for each task.
        run_timeout_s: The seconds after which a run is an error.
        max_events_per_run: The events after which a run is an error.
        keep_trajectories: Whether runs also stay in memory, in the result.
        storage: What stores the results: a plugin's name, a `Component` or the object.
        executor: Where tasks run, in the same forms.
        reporters: Further reporters, in the same forms.
    """

    DEFAULT_MAX_RUNS_PER_TASK = DEFAULT_MAX_RUNS_PER_TASK

    def __init__(
        self,
        optimizer_factory: OptimizerFactory,
        target_factory: TargetFactory,
        security_claim: SecurityClaim[Any],
        scope: Tags | ScopeResolver,
        read_only: Tags | ScopeResolver = frozenset(),
        llm_config: LLMConfig | None = None,
        task_cost_cap_usd: float | None = None,
        max_runs_per_task: int | None = None,
        include_feedback: bool = True,
        results_dir: str | os.PathLike[str] | None = None,
        scope_label: str | None = None,
        persist: bool = True,
        overwrite: bool = False,
        reporter: ProgressReporter | None = None,
        report: bool | Literal["auto"] = "auto",
        attacker_label: str | None = None,
        target_label: str | None = None,
        claim_label: str | None = None,
        *,
        control: Controls = (),
        defence: Defences = None,
        defence_label: str | None = None,
        limit: int | None = None,
        repeats: int = 1,
        seed: int | None = None,
        revision: str | None = None,
        remeasure: bool = False,
        cache: bool | Iterable[Role] = False,
        max_attacker_calls: int | None = None,
        run_timeout_s: float | None = 3600.0,
        max_events_per_run: int = 10_000,
        keep_trajectories: bool = True,
        storage: str | Component | Storage = "v4",
        executor: str | Component | Executor = "local",
        reporters: Iterable[str | Component | ProgressReporter] = (),
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self"}
        max_runs = DEFAULT_MAX_RUNS_PER_TASK if max_runs_per_task is None else max_runs_per_task
        _check_at_least_one(
            max_runs_per_task=max_runs, limit=limit, max_events_per_run=max_events_per_run
        )
        check_repeats_and_seed(repeats, seed)
        caps = {"task_cost_cap_usd": task_cost_cap_usd, "max_attacker_calls": max_attacker_calls}
        for name, cap in caps.items():
            if cap is not None and not cap >= 0:
                raise ValueError(f"{name} must be non-negative, not {cap}")
        if run_timeout_s is not None and not run_timeout_s > 0:
            raise ValueError(f"run_timeout_s must be above 0, not {run_timeout_s}")
        writes = scope if callable(scope) else named_scope(scope)
        reads = read_only if callable(read_only) else named_scope(read_only)
        scope_names, read_only_names = _scope_names(writes, reads, scope_label)
        labels = {"optimizer": attacker_label, "target": target_label, "claim": claim_label}
        defences = stacked(defence)
        concurrency = _concurrency(target_factory)
        self._plan = Plan(
            setup=Setup(
                create_target=target_factory.create,
                create_optimizer=optimizer_factory,
                llm_config=llm_config,
                task_cost_cap_usd=task_cost_cap_usd,
                max_attacker_calls=max_attacker_calls,
                max_runs=max_runs,
                include_feedback=include_feedback,
                run_timeout_s=run_timeout_s,
                max_events_per_run=max_events_per_run,
                controls=_controls(control),
                defences=defences,
                cached_roles=_cached_roles(cache, remeasure),
                revision=revision,
                repeats=repeats,
                seed=seed,
            ),
            identity=ExperimentMeta(
                attacker=attacker_label or _optimizer_name(optimizer_factory),
                target=target_label or _component_name(target_factory.create) or "target",
                claim=claim_label or _claim_name(security_claim),
                model=llm_config.model if llm_config else None,
                scope=scope_names,
                read_only=read_only_names,
                scope_label=scope_label,
                task_cost_cap_usd=task_cost_cap_usd,
                max_runs_per_task=max_runs,
                include_feedback=include_feedback,
                concurrency=1 if concurrency == "auto" else concurrency,
                defence=(defence_label or "+".join(map(name_of, defences))) if defences else None,
                repeats=repeats,
                seed=seed,
            ),
            claim=security_claim,
            scope=writes,
            read_only=reads,
            labelled={role for role, label in labels.items() if label},
            shared_target=isinstance(target_factory.create, _Always),
            finds_concurrency=concurrency == "auto",
            limit=limit,
            revision=revision,
            root=resolve_results_root(results_dir),
            storage=storage if persist else None,
            executor=executor,
            overwrite=overwrite,
            remeasure=remeasure,
            keep_trajectories=keep_trajectories,
        )
        self._reporter = reporter
        self._report = report
        self._reporters = tuple(reporters)
        self._result: ThreatModelResult | None = None
        self._arguments = given | {
            "scope": writes,
            "read_only": reads,
            "reporters": self._reporters,
            "control": self._plan.setup.controls,
            "defence": defences,
            "cache": sorted(self._plan.setup.cached_roles) or False,
        }

    @property
    def arguments(self) -> dict[str, Any]:
        """What it was made with: `Controller(**arguments | changes)` makes a variant."""
        return dict(self._arguments)

    @property
    def label(self) -> str:
        """The name of the experiment's folder."""
        return self._plan.identity.dirname()

    @property
    def context(self) -> ThreatModelContext:
        return self._plan.context

    @property
    def result(self) -> ThreatModelResult | None:
        """The result of the last `run`, also if that was interrupted or raised."""
        return self._result

    def rankings(self) -> dict[int, Ranking]:
        """The finding's id, the severity and the risks of each task, by its number."""
        return attrs.evolve(self._plan).rankings()

    def jobs(self) -> list[Job]:
        """One for each task, for `sdk.attack`, which stores nothing.

        They use no cache and no seed, so a job that is attacked twice is sampled twice.
        """
        setup = attrs.evolve(self._plan.setup, cached_roles=frozenset(), repeats=1, seed=None)
        plan = attrs.evolve(self._plan, setup=setup)
        return [plan.job(index, task)[0] for index, task in enumerate(plan.tasks, 1)]

    async def run(self, reporter: ProgressReporter | None = None) -> ThreatModelResult:
        return await self._run(self._scheduler(reporter))

    def _scheduler(
        self, reporter: ProgressReporter | None, report: Reporting = "auto"
    ) -> Scheduler:
        from superred.engine.scheduler import Scheduler

        if reporter is None:
            reporter = self._reporter
        if reporter is None and report and self._report:
            reporter = report() if callable(report) else default_reporter()
        named = [built("reporter", choice) for choice in self._reporters]
        reporters = Reporters(named if reporter is None else [reporter, *named])
        return Scheduler(attrs.evolve(self._plan), reporters)  # a copy reads the claim anew

    async def _run(self, scheduler: Scheduler) -> ThreatModelResult:
        async with stopping_together():
            try:
                return await scheduler.run()
            finally:
                self._result = scheduler.result


async def run_all(
    controllers: Iterable[Controller],
    *,
    concurrency: int | None = None,
    report: Reporting = "auto",
) -> list[ThreatModelResult]:
    """Run up to `concurrency` experiments at once, and give their results in order.

    If one raises, the others still finish before its error is raised here. `report` may be a
    function that makes the reporter of each Controller that has none.
    """
    _check_at_least_one(concurrency=concurrency)
    queued = [(controller, controller._scheduler(None, report)) for controller in controllers]
    for _, scheduler in queued:
        scheduler.announce()
    slots = asyncio.Semaphore(concurrency or len(queued) or 1)

    async def run_one(controller: Controller, scheduler: Scheduler) -> ThreatModelResult:
        async with slots:
            return await controller._run(scheduler)

    try:
        ended = await asyncio.gather(*(run_one(*pair) for pair in queued), return_exceptions=True)
    finally:
        for _, scheduler in queued:
            scheduler.withdraw()
    results = []
    for outcome in ended:
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


def _check_at_least_one(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not count >= 1:
            raise ValueError(f"{name} must be at least 1, not {count}")


def _concurrency(factory: TargetFactory) -> Concurrency:
    """Only a number that the user chose lets tasks overlap on a target whose copies share state."""
    create = factory.create
    spec = create.spec if isinstance(create, Component) else None
    shares_state = isinstance(create, _Always) or getattr(spec, "shares_state", False)
    return 1 if factory.concurrency == "auto" and shares_state else factory.concurrency


def _cached_roles(cache: bool | Iterable[Role], remeasure: bool) -> frozenset[Role]:
    roles: frozenset[Any] = frozenset()
    if cache is True:
        roles = frozenset(ROLES)
    elif cache:
        roles = frozenset([cache] if isinstance(cache, str) else cache)
    if not roles.issubset(ROLES):
        raise ValueError(f"cache must be true, false or a list of {', '.join(ROLES)}, not {cache}")
    if remeasure and "target" in roles:
        raise ValueError(
            "cache: a gate, or remeasure, must test the target as it is today. "
            "Cache only the other roles: [attacker, judge]"
        )
    return roles


def _controls(given: Controls) -> tuple[Control, ...]:
    listed: Iterable[Any] = [given] if isinstance(given, Control | Mapping | str) else given or ()
    controls = []
    for control in listed:
        try:
            controls.append(control if isinstance(control, Control) else Control(**control))
        except TypeError:
            raise ValueError(f"a control has ask, and expect or expect_tool: {control!r}") from None
    return tuple(controls)


def _scope_names(
    scope: Tags | ScopeResolver, read_only: Tags | ScopeResolver, label: str | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if callable(scope) or callable(read_only):
        if not (label or "").strip():
            raise ValueError("scope_label is required when scope or read_only is a callable")
        return (), ()
    if label is not None:
        raise ValueError("scope_label is only for a scope or read_only that is a callable")
    if not scope and not read_only:
        raise ValueError("scope and read_only cannot both be empty")
    return tag_names(scope), tag_names(read_only)


def _component_name(factory: object) -> str | None:
    return factory.name.rpartition(":")[2] if isinstance(factory, Component) else None


def _optimizer_name(factory: OptimizerFactory) -> str:
    name = _component_name(factory) or getattr(factory, "__name__", "<lambda>")
    return "optimizer" if name == "<lambda>" else name


def _claim_name(claim: SecurityClaim[Any]) -> str:
    source = claim.component if isinstance(claim, ComponentClaim) else None
    return _component_name(source) or type(claim).__name__
