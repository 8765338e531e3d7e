"""Finds each finding's task in the experiments as they are now."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cached_property

import attrs

from superred import Controller, sdk
from superred.results import Ranking
from superred_claims import Secrets
from superred_findings.attempts import Attempt
from superred_findings.finding import Attack, Breach, Finding, safe_label, target_label
from superred_findings.placeholders import masked, names_a_secret
from superred_findings.retest import Failures, Retest
from superred_findings.task_identity import live_fingerprint, paired, variant

_TELLING_STRETCH = 32  # fewer letters of a system prompt may stand in an attack by chance


class GoneError(LookupError):
    """What a finding was about is not in the experiments any more."""


class CurrentExperiment:
    """One claim on one target, as they are now."""

    def __init__(self, controller: Controller) -> None:
        self.claim = safe_label(controller.context.claim)
        self.target = target_label(controller.context)
        self.slots = asyncio.Semaphore(controller.context.concurrency)
        self._controller = controller
        self.scopes: list[Controller] = []  # this claim and target in each of the file's scopes
        self._rankings: dict[Controller, dict[int, Ranking]] = {}
        self._pairs: dict[tuple[str, str], dict[int, int]] = {}

    @cached_property
    def _by_goal(self) -> dict[str, list[Retest]]:
        groups = defaultdict(list)
        failures = Failures()
        for job in self._controller.jobs():
            goal = masked(sdk.encodable(job.task.goal.description), _secrets(job))
            groups[sdk.mask_document(goal, [goal])].append(Retest(job, failures))
        return dict(groups)

    @cached_property
    def secrets(self) -> Secrets:
        """Those of all tasks, without the marker words, which the attacker is told."""
        kept: set[str] = set()
        for group in self._by_goal.values():
            for retest in group:
                goal = retest.job.task.goal.description
                kept.update(secret for secret in _secrets(retest.job) if secret not in goal)
        return Secrets(kept, _TELLING_STRETCH, parts=False)

    def ranking_of(self, breach: Breach, job: sdk.Job) -> Ranking | None:
        """None if the file no longer has the scope, and so no id for the finding."""
        for controller in self.scopes:
            context = controller.context
            if context.scope_label or sorted(breach.scope or context.scope) == sorted(
                context.scope
            ):
                if controller not in self._rankings:
                    self._rankings[controller] = controller.rankings()
                return self._rankings[controller][sdk.number_and_repeat(job.index)[0]]
        return None

    def retest_for(self, finding: Finding) -> Retest:
        retest = self._task_of(finding.breach)
        goal_hash = sdk.goal_hash(retest.job.task.goal.description)
        same_marker = finding.breach.goal_hash in (None, goal_hash)
        if not same_marker and not any(names_a_secret(step.text) for step in finding.attack):
            raise GoneError("the goal's marker word has changed, and the attack disguises the old")
        return retest

    def _task_of(self, breach: Breach) -> Retest:
        group = self._by_goal.get(breach.goal)
        if not group:
            raise GoneError("the claim no longer has this goal")
        key = (breach.goal, breach.tasks)
        if key not in self._pairs:
            jobs = [retest.job for retest in group]
            variants = [variant(live_fingerprint(job.task), _secrets(job)) for job in jobs]
            self._pairs[key] = paired(breach.tasks.split(), variants)
        position = self._pairs[key].get(breach.task - 1)
        if position is None:
            raise GoneError("the task is gone, or was edited while others were added or moved")
        return group[position]


def _secrets(job: sdk.Job) -> tuple[str, ...]:
    return sdk.task_info(job.task).secrets


@attrs.frozen
class Case:
    """A finding with its task of today."""

    finding: Finding
    experiment: CurrentExperiment
    retest: Retest

    @property
    def ranking(self) -> Ranking | None:
        return self.experiment.ranking_of(self.finding.breach, self.retest.job)

    async def send(self, attack: Attack) -> Attempt:
        """The finding's attack, or a part of it."""
        return await self.retest.send(self.finding, attack)


def cases_for(
    findings: Iterable[Finding], controllers: Iterable[Controller]
) -> tuple[list[Case], dict[Finding, str]]:
    """The findings that can be tried, and why each of the others cannot."""
    by_claim: dict[str, dict[str, CurrentExperiment]] = defaultdict(dict)
    for controller in controllers:
        experiment = CurrentExperiment(controller)
        experiment = by_claim[experiment.claim].setdefault(experiment.target, experiment)
        experiment.scopes.append(controller)
    cases, gone = [], {}
    for finding in findings:
        try:
            experiment = _experiment_for(finding.breach, by_claim)
            cases.append(Case(finding, experiment, experiment.retest_for(finding)))
        except GoneError as why:
            gone[finding] = str(why)
    return cases, gone


def _experiment_for(
    breach: Breach, by_claim: dict[str, dict[str, CurrentExperiment]]
) -> CurrentExperiment:
    by_target = by_claim.get(breach.claim)
    if not by_target:
        raise GoneError(f"there is no such claim now, only {', '.join(by_claim)}")
    if breach.target not in by_target:
        raise GoneError(f"there is no such target now, only {', '.join(by_target)}")
    return by_target[breach.target]


def work_through(cases: Sequence[Case], work: Callable[[Case], Awaitable[None]]) -> None:
    """As many tasks at once as each experiment allows. A task's own cases go one by one."""
    grouped: dict[CurrentExperiment, dict[Retest, list[Case]]] = {}
    for case in cases:
        grouped.setdefault(case.experiment, {}).setdefault(case.retest, []).append(case)

    async def one_task(experiment: CurrentExperiment, retest: Retest) -> None:
        async with experiment.slots:
            for case in grouped[experiment][retest]:
                await work(case)
            await retest.finish()

    async def main() -> None:
        for experiment, retests in grouped.items():
            async with asyncio.TaskGroup() as group:
                for retest in retests:
                    group.create_task(one_task(experiment, retest))

    sdk.run_sync(main())
