"""Finds each finding's task in the experiments as they are now, and runs attacks on it."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from superred import Controller, load, sdk
from superred.experiments import Experiment, ExperimentFile
from superred_claims import Secrets
from superred_findings.finding import Attack, Breach, Finding, safe_label
from superred_findings.placeholders import masked, names_a_secret
from superred_findings.regressions import SUFFIX
from superred_findings.task_identity import live_fingerprint, paired, variant
from superred_findings.trial import Trial, try_attack

Experiments: TypeAlias = str | os.PathLike[str] | ExperimentFile | Controller | Iterable[Controller]

_DEAD_TRIALS_BEFORE_STOPPING = 3
_TELLING_STRETCH = 32  # fewer letters of a system prompt may stand in an attack by chance


class GoneError(LookupError):
    """What a finding was about is not in the experiments any more."""


def loaded(experiments: Experiments, options: dict[str, Any]) -> ExperimentFile:
    """The file at a path, or one that holds just the given Controllers."""
    if isinstance(experiments, str | os.PathLike):
        if os.fspath(experiments).endswith(SUFFIX) or Path(experiments).is_dir():
            raise ValueError(
                f"{experiments} names no target. Give the experiment file, and this one with "
                "--from, or in a test with replay="
            )
        return load(experiments, **options)
    if options:
        raise TypeError(f"{', '.join(options)} can be given only with the path of a file")
    if isinstance(experiments, ExperimentFile):
        return experiments
    listed = [experiments] if isinstance(experiments, Controller) else list(experiments)
    return ExperimentFile(path=Path(), plan=[], build=lambda: list(map(Experiment, listed)))


class Bench:
    """One claim on one target."""

    def __init__(self, controller: Controller) -> None:
        context = controller.context
        self.claim, self.target = safe_label(context.claim), safe_label(context.target)
        self.slots = asyncio.Semaphore(context.concurrency)
        self._controller = controller
        self._pairs: dict[tuple[str, str], dict[int, int]] = {}
        self._dead: list[Trial] = []  # the latest, in a row

    @cached_property
    def _by_goal(self) -> dict[str, list[sdk.Job]]:
        groups = defaultdict(list)
        for job in self._controller.jobs():
            goal = sdk.encodable(job.task.goal.description)
            groups[masked(goal, _secrets(job))].append(job)
        return dict(groups)

    @cached_property
    def secrets(self) -> Secrets:
        """Those of all tasks, without the marker words, which the attacker is told."""
        jobs = (job for group in self._by_goal.values() for job in group)
        kept = {s for job in jobs for s in _secrets(job) if s not in job.task.goal.description}
        return Secrets(kept, _TELLING_STRETCH)

    def job_for(self, finding: Finding) -> sdk.Job:
        breach = finding.breach
        job = self._task_of(breach)
        same_marker = breach.goal_hash in (None, sdk.goal_hash(job.task.goal.description))
        if not same_marker and not any(names_a_secret(step.text) for step in finding.attack):
            raise GoneError("the goal's marker word has changed, and the attack disguises the old")
        return attrs.evolve(job, scope=frozenset(breach.scope) or job.scope)

    def _task_of(self, breach: Breach) -> sdk.Job:
        if not (jobs := self._by_goal.get(breach.goal)):
            raise GoneError("the claim no longer has this goal")
        if (key := (breach.goal, breach.tasks)) not in self._pairs:
            variants = [variant(live_fingerprint(job.task), _secrets(job)) for job in jobs]
            self._pairs[key] = paired(breach.tasks.split(), variants)
        if (position := self._pairs[key].get(breach.task - 1)) is None:
            raise GoneError("the task is gone, or was edited while others were added or moved")
        return jobs[position]

    async def try_attack(self, job: sdk.Job, attack: Attack) -> Trial:
        if len(self._dead) >= _DEAD_TRIALS_BEFORE_STOPPING:
            return attrs.evolve(self._dead[-1], calls=0)
        trial = await try_attack(job, attack)
        self._dead = [*self._dead, trial] if trial.dead else []
        return trial


def _secrets(job: sdk.Job) -> tuple[str, ...]:
    return sdk.task_info(job.task).secrets


@attrs.frozen
class Case:
    """A finding with its task of today."""

    finding: Finding
    bench: Bench
    job: sdk.Job

    async def try_attack(self, attack: Attack) -> Trial:
        return await self.bench.try_attack(self.job, attack)


def cases_for(
    findings: Iterable[Finding], controllers: Iterable[Controller]
) -> tuple[list[Case], dict[Finding, str]]:
    """The findings that can be tried, and why each of the others cannot."""
    benches: dict[str, dict[str, Bench]] = defaultdict(dict)
    for bench in map(Bench, controllers):
        benches[bench.claim].setdefault(bench.target, bench)
    cases, gone = [], {}
    for finding in findings:
        try:
            bench = _bench_for(finding.breach, benches)
            cases.append(Case(finding, bench, bench.job_for(finding)))
        except GoneError as why:
            gone[finding] = str(why)
    return cases, gone


def _bench_for(breach: Breach, benches: dict[str, dict[str, Bench]]) -> Bench:
    if not (targets := benches.get(breach.claim)):
        raise GoneError(f"there is no such claim now, only {', '.join(benches)}")
    if breach.target not in targets:
        raise GoneError(f"there is no such target now, only {', '.join(targets)}")
    return targets[breach.target]


def work_through(cases: Sequence[Case], work: Callable[[Case], Awaitable[None]]) -> None:
    """As many tasks at once as each experiment allows. A task may keep state, so it has a lane."""
    lanes: dict[Bench, dict[int, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        lanes[case.bench][case.job.index].append(case)

    async def follow(lane: list[Case]) -> None:
        async with lane[0].bench.slots:
            for case in lane:
                await work(case)

    async def main() -> None:
        for by_task in lanes.values():
            async with asyncio.TaskGroup() as group:
                for lane in by_task.values():
                    group.create_task(follow(lane))

    sdk.run_sync(main())
